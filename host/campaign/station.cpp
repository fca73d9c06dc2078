#include "host/campaign/station.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/printable.hpp"
#include "base/words.hpp"
#include "host/campaign/rack.hpp"
#include "host/device/calibration.hpp"
#include "host/triage/second_opinion.hpp"
#include "transports/busy_error.hpp"

namespace feeler {
namespace {

constexpr Duration idle_check = 100ms;
constexpr Duration least_stall = 2s;
/// How long a finding is still made smaller once the campaign's time is up.
constexpr Duration overtime = 10s;
/// The wait in quarantine doubles up to this many times the first.
constexpr long longest_retry = 32;

/// Sets a value for as long as it lives, since a task may be cancelled at any wait.
template <class Value>
class Meanwhile {
 public:
  Meanwhile(Value& place, Value value) : place_(place) { place_ = std::move(value); }
  ~Meanwhile() { place_ = {}; }
  Meanwhile(const Meanwhile&) = delete;
  Meanwhile& operator=(const Meanwhile&) = delete;

 private:
  Value& place_;
};

/// How many of the query's first candidates make at most this many executions. Refused ones make none.
std::size_t candidates_within(const Query& query, std::uint64_t runs,
                              const std::function<bool(ByteView)>& allows) {
  const std::size_t all = query.candidates.size();
  if (all <= runs || !allows) return std::min<std::uint64_t>(all, runs);
  if (!std::ranges::all_of(query.setup, allows)) return all;
  for (std::size_t i = 0; i < all; ++i) {
    if (allows(query.input(i)) && runs-- == 0) return i;
  }
  return all;
}

}  // namespace

Station::Station(Rack& rack, DeviceConfig config)
    : rack_(rack), clock_(rack.clock), device_(clock_, watching_recovery(std::move(config))) {}

DeviceConfig Station::watching_recovery(DeviceConfig config) {
  for (RecoveryStep& step : config.ladder) {
    step.run = [this, what = step.name, run = step.run] {
      if (rack_.is_stopped || (rack_.is_ending() && !is_up())) {
        throw BusyError(
            fmt::format("{} needs a {}, and the campaign is ending", printable_name(name()), what), "");
      }
      rack_.options.on_note(fmt::format("{} does not answer: trying a {}", printable_name(name()), what));
      ++recoveries_;
      const Meanwhile in_step(step_, what);
      run();
    };
  }
  return config;
}

void Station::run() {
  for (;; clock_.sleep_until(retry_at_)) {
    if (!connect()) continue;
    try {
      // Working ends without an error only if the board has come back with another firmware.
      for (;; work()) join();
    } catch (const LinkError& error) {
      quarantine(error);
    }
  }
}

bool Station::connect() {
  try {
    device_.connect();
  } catch (const Error& error) {
    quarantine(error);
    return false;
  }
  is_connected_ = true;
  rack_.boards_changed.notify();
  if (trouble_) rack_.options.on_note(printable_name(name()) + " is back");
  trouble_.reset();
  condemned_.reset();
  up_since_ = clock_.now();
  return true;
}

void Station::join() {
  firmware_ = &rack_.firmware_of(*this);
  // An exhaustive search promises to run every input.
  RunnerOptions options{.avoid = rack_.options.search.strategy != "exhaustive"};
  options.limits.hurry = [this] {
    const auto& limit = rack_.options.limits.time;
    return rack_.is_stopped || (limit && rack_.ledger.run_time() > *limit + overtime);
  };
  options.on_fault = [this](const FaultReport& report) { take_fault(report); };
  options.on_activity = [this](std::string_view activity) { activity_ = activity; };
  if (runner_) unexplained_ += runner_->unexplained();
  runner_.emplace(device_, firmware_->known, std::move(options));
  enter(State::working);
  while (firmware_->is_starting) rack_.work_changed.wait_until(clock_.now() + idle_check);
  if (!firmware_->strategy) start_search();
}

void Station::start_search() {
  {
    const Meanwhile starting(firmware_->is_starting, true);
    const SearchSettings& settings = rack_.options.search;
    SearchOptions search = settings.options_for(device_.info());
    // Only the guided search plans by costs, and the others promise to run nothing but their own inputs.
    if (settings.strategy == "guided" && search.prefix.size() < search.max_len) {
      // A run of few executions spends few on this.
      std::vector<Bytes> symbols = search.alphabet;
      symbols.resize(std::min<std::uint64_t>(symbols.size(), rack_.runs_available() / 64 + 1));
      search.device.costs = calibrate(clock_, device_.info(), search.prefix, symbols,
                                      [&](Query query) { return ask(std::move(query)); });
    }
    rack_.start_search(*firmware_, std::move(search));
  }
  if (firmware_->is_main && rack_.has_new_firmware()) recheck_findings();
}

void Station::recheck_findings() {
  for (const StoredFinding& stored : rack_.store.findings()) {
    if (!stored.finding.confirmed || stored.finding.firmware == firmware_->identity) continue;
    device_.reset();
    for (Query& step : steps_of(stored.finding.reproducer)) ask(std::move(step));
    runner_->settle();
  }
}

/// Runs a query of the campaign's own, as far as --runs allows.
Answer Station::ask(Query query) {
  query.candidates.resize(std::min<std::uint64_t>(query.candidates.size(), rack_.runs_available()));
  Answer answer = runner_->ask(std::move(query));
  executions_ += rack_.ledger.record(answer, firmware_->is_main);
  return answer;
}

void Station::work() {
  for (;;) {
    if (may_feed()) feed();
    if (runner_->outstanding() != 0) {
      take(runner_->receive());
    } else if (condemned_) {
      throw LinkError(*condemned_, "check its power, its wiring and its flash");
    } else if (device_.info().identity != firmware_->identity) {
      return;
    } else if (Casebook::Entry* open = rack_.casebook.case_for(firmware_->identity, name())) {
      try_case(*open);
    } else if (rack_.is_ending() && state_ != State::resting) {
      runner_->settle();
      enter(State::resting);
    } else {
      rack_.work_changed.wait_until(clock_.now() + idle_check);
    }
  }
}

bool Station::may_feed() {
  // The search may use the id of a recalled query again.
  const bool has_recalled = !lent_.empty() && lent_.begin()->second.is_recalled;
  return !rack_.is_ending() && !condemned_ && !has_recalled &&
         device_.info().identity == firmware_->identity &&
         rack_.casebook.case_for(firmware_->identity, name()) == nullptr;
}

void Station::feed() {
  enter(State::working);
  while (runner_->has_room() && rack_.runs_available() != 0) {
    std::optional<Query> query = firmware_->strategy->next();
    if (!query && lent_.empty() && rack_.recall_stalled(*firmware_)) continue;
    if (!query) {
      firmware_->is_exhausted = firmware_->queries_out == 0;
      return;
    }
    if (lent_.empty()) last_answer_ = clock_.now();
    const std::size_t count = candidates_within(*query, rack_.runs_available(), config().allows);
    lent_[query->id] = {*query, count, clock_.now()};
    query->candidates.resize(count);
    ++firmware_->queries_out;
    rack_.candidates_out += count;
    runner_->submit(std::move(*query));
  }
}

void Station::take(const Answer& answer) {
  const Lent lent = std::move(lent_.extract(answer.query.id).mapped());
  const bool same_firmware = device_.info().identity == firmware_->identity;
  last_answer_ = clock_.now();
  rack_.candidates_out -= lent.sent;
  executions_ += rack_.ledger.record(answer, firmware_->is_main && same_firmware);
  if (lent.is_recalled) return;

  --firmware_->queries_out;
  firmware_->usual_wait += (clock_.now() - lent.at - firmware_->usual_wait) / 8;
  firmware_->may_recall = true;
  if (lent.sent < lent.whole.candidates.size() || !same_firmware) {
    firmware_->strategy->take_back(lent.whole);
  } else {
    firmware_->strategy->take(answer);
  }
  rack_.took_answer(*firmware_, answer);
}

bool Station::recall_if_stalled() {
  if (lent_.empty() || lent_.begin()->second.is_recalled) return false;
  if (clock_.now() - last_answer_ < std::max(least_stall, 8 * firmware_->usual_wait)) return false;
  give_back();
  return true;
}

void Station::give_back() {
  for (auto& [id, lent] : lent_) {
    if (std::exchange(lent.is_recalled, true)) continue;
    firmware_->strategy->take_back(lent.whole);
    --firmware_->queries_out;
  }
}

void Station::try_case(Casebook::Entry& open) {
  enter(State::working);
  std::optional<bool> reproduced;
  {
    const Meanwhile trying(open.is_being_tried, true);
    // A late death from its own last inputs must not count for the case.
    runner_->settle();
    const Finding finding = open.finding;
    const Meanwhile activity(activity_, "trying a finding of " + printable_name(finding.board));
    try {
      reproduced = second_opinion(device_, finding);
    } catch (const LinkError&) {
      rack_.casebook.add_opinion(open, name(), std::nullopt);
      throw;
    }
  }
  rack_.casebook.add_opinion(open, name(), reproduced);
  rack_.work_changed.notify();
}

void Station::take_fault(const FaultReport& report) {
  const Finding& finding = report.finding;
  // These are the last inputs of a board that was lost. Another board is about to run them.
  const bool untested = !finding.confirmed && finding.attempts == 0 && !finding.fault.self_reported();
  if (untested && rack_.has_another_board(*this)) return;
  if (!report.is_new && rack_.casebook.find(finding) != nullptr)
    return rack_.casebook.add_hit(finding, name());
  rack_.add_finding(finding);
}

void Station::enter(State state) {
  if (std::exchange(state_, state) != state) rack_.boards_changed.notify();
}

void Station::quarantine(const Error& cause) {
  give_back();
  for (const auto& [id, lent] : std::exchange(lent_, {})) rack_.candidates_out -= lent.sent;
  device_.disconnect();

  const Duration first = config().retry;
  const bool was_healthy = is_connected_ && clock_.now() - up_since_ > longest_retry * first;
  retry_after_ = was_healthy ? first : std::clamp(2 * retry_after_, first, longest_retry * first);
  retry_at_ = clock_.now() + retry_after_;
  const bool is_news = !trouble_ || std::string_view(trouble_->what()) != cause.what();
  quarantines_ += trouble_ ? 0 : 1;
  trouble_ = cause;
  is_connected_ = false;
  enter(State::quarantined);
  rack_.work_changed.notify();
  if (is_news && !rack_.has_failed()) {
    rack_.options.on_note(fmt::format("{} is in quarantine, to be tried again in {}: {}",
                                      printable_name(name()), format_duration(retry_after_), cause.what()));
  }
}

BoardStatus Station::status() const {
  BoardStatus status{.name = name(),
                     .activity = activity_,
                     .executions = executions_,
                     .unexplained = unexplained_ + (runner_ ? runner_->unexplained() : 0),
                     .device = device_.stats(),
                     .firmware = device_.info().identity,
                     .is_up = is_up(),
                     .recoveries = recoveries_,
                     .quarantines = quarantines_};
  const Time now = clock_.now();
  const auto seconds = [](Duration duration) {
    return format_duration(std::chrono::ceil<std::chrono::seconds>(duration));
  };
  if (!step_.empty()) {
    status.activity = step_;
    status.is_up = false;
  } else if (trouble_ && now < retry_at_) {
    status.activity =
        fmt::format("in quarantine for {} more: {}", seconds(retry_at_ - now), trouble_->what());
  } else if (!is_up()) {
    status.activity = "connecting";
  } else if (state_ == State::resting) {
    status.activity = "finished";
  } else if (activity_.empty() && !lent_.empty() &&
             now - last_answer_ > std::max(least_stall, 8 * firmware_->usual_wait)) {
    status.activity = "no answer for " + seconds(now - last_answer_);
    status.is_up = false;
  }
  return status;
}

}  // namespace feeler
