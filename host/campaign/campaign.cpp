#include "host/campaign/campaign.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/words.hpp"
#include "host/device/calibration.hpp"
#include "host/search/survey/survey.hpp"
#include "host/store/learned.hpp"

namespace feeler {
namespace {

constexpr Duration checkpoint_interval = 3s;
constexpr std::uint64_t most_unrun_in_a_row = 5'000'000;

}  // namespace

Campaign::Station::Station(Campaign& campaign, DeviceConfig config)
    : device(campaign.clock_, std::move(config)),
      runner(device, campaign.ledger_.known_faults(), campaign.runner_options(*this)) {}

Campaign::Campaign(Clock& clock, CampaignStore& store, CampaignOptions options)
    : clock_(clock), store_(store), options_(std::move(options)), ledger_(clock, store), changed_(clock) {
  options_.search.merge_with(store_);
}

RunnerOptions Campaign::runner_options(Station& station) {
  // An exhaustive search promises to run every input.
  RunnerOptions options{.avoid = options_.search.strategy != "exhaustive"};
  options.limits.hurry = [this] { return stopped_; };
  options.on_fault = [this](const FaultReport& report) { announce(report); };
  options.on_activity = [&station](std::string_view activity) { station.activity = activity; };
  return options;
}

void Campaign::add_board(DeviceConfig config) { stations_.emplace_back(*this, std::move(config)); }

void Campaign::add_seed(const Context& context, const Input& input) {
  if (!strategy_) return early_seeds_.push_back({context, input});
  strategy_->add_seed(context, input);
  changed_.notify();
}

void Campaign::stop() {
  stopped_ = true;
  changed_.notify();
}

void Campaign::run() {
  connect_boards();
  start_search(stations_.front());

  std::exception_ptr failure;
  const auto stopping_on_error = [&](const std::function<void()>& body) {
    return clock_.spawn([&, body] {
      try {
        body();
      } catch (const std::exception&) {
        failure = std::current_exception();
        stop();
      }
    });
  };
  {
    const Task saver = stopping_on_error([&] {
      for (;; checkpoint()) clock_.sleep_for(checkpoint_interval);
    });
    std::vector<Task> workers;
    for (Station& station : stations_) workers.push_back(stopping_on_error([&] { work(station); }));
    for (Task& worker : workers) worker.join();
  }
  checkpoint();
  if (failure) std::rethrow_exception(failure);
}

void Campaign::connect_boards() {
  for (Station& station : stations_) {
    station.device.connect();
    station.activity.clear();
    const Device& first = stations_.front().device;
    if (station.device.info().identity != first.info().identity) {
      throw UsageError(fmt::format("{} runs the firmware {}, and {} runs {}", first.config().name,
                                   quote(first.info().identity), station.device.config().name,
                                   quote(station.device.info().identity)),
                       "give each firmware a campaign of its own");
    }
  }
}

void Campaign::start_search(Station& station) {
  DeviceInfo info = station.device.info();
  for (const Station& other : stations_)
    info.max_input = std::min(info.max_input, other.device.info().max_input);
  SearchOptions search = options_.search.options_for(info);
  if (options_.search.max_len > search.max_len) {
    options_.on_note(fmt::format("the board takes at most {} bytes, so that is --max-len", search.max_len));
  }
  const auto earlier_firmware = store_.value("firmware");
  ledger_.begin(info.identity);
  store_.set_value("firmware", info.identity);

  // Only the guided search plans by costs, and the others promise to run nothing but their own inputs.
  if (options_.search.strategy == "guided" && search.prefix.size() < search.max_len) {
    search.device.costs = calibrate(clock_, info, search.prefix, search.alphabet,
                                    [&](Query query) { return ask(station, std::move(query)); });
  }
  options_.adjust(search);
  strategy_ = make_strategy(*options_.search.strategy, search);
  if (info.diagnostics && options_.search.strategy == "guided")
    strategy_ = make_survey(search, std::move(strategy_));
  if (earlier_firmware) resume_search(station, *earlier_firmware == info.identity);
  if (const auto count = std::ranges::count_if(
          early_seeds_, [&](const Keeper& seed) { return seed.input.size() > search.max_len; })) {
    options_.on_note(fmt::format("{} too long: the limit is {} bytes",
                                 count_of(count, "seed is", "seeds are"), search.max_len));
  }
  for (const Keeper& seed : std::exchange(early_seeds_, {})) strategy_->add_seed(seed.context, seed.input);
  checkpoint();
}

void Campaign::resume_search(Station& station, bool same_firmware) {
  if (same_firmware && strategy_->restore(store_.value("search").value_or(""))) return;
  options_.on_note(same_firmware
                       ? "the saved search does not fit these settings, so it is rebuilt from the queue"
                       : "the firmware has changed, so the queue and the findings are checked again");
  for (const QueueEntry& entry : store_.queue()) strategy_->add_seed(entry.context, entry.input);
  if (same_firmware) return;
  for (const StoredFinding& stored : store_.findings()) {
    if (!stored.finding.confirmed || stored.finding.firmware == station.device.info().identity) continue;
    station.device.reset();
    for (Query& step : steps_of(stored.finding.context, stored.finding.inputs)) ask(station, std::move(step));
    station.runner.settle();
  }
}

/// Runs a query of the campaign's own, as far as --runs allows.
Answer Campaign::ask(Station& station, Query query) {
  query.candidates.resize(std::min<std::uint64_t>(query.candidates.size(), runs_available()));
  Answer answer = station.runner.ask(std::move(query));
  station.executions += ledger_.record(answer);
  return answer;
}

void Campaign::work(Station& station) {
  try {
    for (;;) {
      if (!is_ending()) feed(station);
      if (station.runner.outstanding() != 0) {
        take(station, station.runner.receive());
      } else if (is_ending()) {
        break;
      } else {
        changed_.wait_until(clock_.now() + 100ms);
      }
    }
    station.runner.settle();
    station.activity = "finished";
  } catch (const LinkError& error) {
    give_up(station);
    if (std::ranges::all_of(stations_, [](const Station& other) { return other.activity == "lost"; })) throw;
    options_.on_note(error.what());
  }
}

void Campaign::feed(Station& station) {
  while (station.runner.has_room() && runs_available() != 0) {
    std::optional<Query> query = strategy_->next();
    if (!query) {
      exhausted_ = queries_out_ == 0;
      return;
    }
    if (query->candidates.size() > runs_available()) {
      station.cut_short[query->id] = *query;
      query->candidates.resize(runs_available());
    }
    ++queries_out_;
    candidates_out_ += query->candidates.size();
    station.runner.submit(std::move(*query));
  }
}

void Campaign::take(Station& station, const Answer& answer) {
  --queries_out_;
  candidates_out_ -= answer.query.candidates.size();
  const std::size_t ran = ledger_.record(answer);
  station.executions += ran;
  if (const auto whole = station.cut_short.extract(answer.query.id)) {
    strategy_->take_back(whole.mapped());
  } else {
    strategy_->take(answer);
  }
  for (const Keeper& keeper : strategy_->take_keepers()) ledger_.keep(keeper);
  changed_.notify();

  const bool all_refused = std::ranges::all_of(
      answer.results, [](const Result& result) { return result.outcome == Outcome::refused; });
  unrun_in_a_row_ = all_refused ? unrun_in_a_row_ + answer.results.size() : 0;
  if (unrun_in_a_row_ > most_unrun_in_a_row) {
    throw UsageError("the guard refuses every input", "allow more in the board file, or change --prefix");
  }
}

void Campaign::give_up(Station& station) {
  station.activity = "lost";
  for (const Query& query : station.runner.abandon()) {
    const auto whole = station.cut_short.extract(query.id);
    strategy_->take_back(whole ? whole.mapped() : query);
    --queries_out_;
    candidates_out_ -= query.candidates.size();
  }
  changed_.notify();
}

void Campaign::announce(const FaultReport& report) {
  const auto entry = ledger_.record(report);
  if (!entry) return;
  if (report.finding.confirmed) ++run_findings_;
  options_.on_finding({report.finding, *entry});
}

std::uint64_t Campaign::runs_available() const {
  const std::uint64_t limit = options_.limits.runs.value_or(UINT64_MAX);
  return limit - std::min(limit, ledger_.run_executions() + candidates_out_);
}

bool Campaign::is_ending() const {
  const CampaignLimits& limits = options_.limits;
  return stopped_ || exhausted_ || (limits.time && ledger_.run_time() >= *limits.time) ||
         (limits.runs && ledger_.run_executions() >= *limits.runs) ||
         (limits.findings && run_findings_ >= *limits.findings);
}

CampaignStatus Campaign::status() const {
  CampaignStatus status{.run_time = ledger_.run_time(), .run_executions = ledger_.run_executions()};
  for (const Station& station : stations_) {
    status.boards.push_back({station.device.config().name, station.activity, station.executions,
                             station.runner.unexplained(), station.device.stats()});
  }
  const SearchProgress progress = strategy_ ? strategy_->progress() : SearchProgress{};
  status.totals = ledger_.totals(status.boards, progress.states);
  status.prefix = progress.prefix;
  status.last_valid = ledger_.last_valid();
  const CampaignLimits& limits = options_.limits;
  if (limits.time) status.time_left = std::max<Duration>(*limits.time - status.run_time, 0s);
  if (limits.runs) status.runs_left = *limits.runs - std::min(*limits.runs, status.run_executions);
  return status;
}

void Campaign::checkpoint() {
  const bool was_full = store_.is_full_of_valid();
  store_.set_value("search", strategy_->save());
  store_.set_value("learned", encode_learned(strategy_->learned()));
  if (const auto* map = strategy_->diagnostic_map()) store_.set_value("diagnostic-map", encode_map(*map));
  ledger_.checkpoint(status().totals);
  if (!was_full && store_.is_full_of_valid()) {
    options_.on_note("valid inputs fill 1 GiB of campaign.db; from now on only those for the queue are kept");
  }
}

}  // namespace feeler
