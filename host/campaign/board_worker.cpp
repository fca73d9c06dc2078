#include "host/campaign/board_worker.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/printable.hpp"
#include "base/scoped_value.hpp"
#include "base/words.hpp"
#include "host/campaign/rack.hpp"
#include "host/device/calibration.hpp"
#include "host/triage/second_opinion.hpp"
#include "transports/busy_error.hpp"

namespace feeler {
namespace {

constexpr Duration least_stall = 2s;

/// How many of the query's first candidates make at most this many executions. Refused ones make none.
std::size_t candidates_within(const Query& query, std::uint64_t runs, const Gate& gate) {
  const std::size_t all = query.candidates.size();
  if (all <= runs || gate.allows_everything()) return std::min<std::uint64_t>(all, runs);
  if (!gate.allows_all(query.setup)) return all;
  for (std::size_t i = 0; i < all; ++i) {
    if (gate.allows(query.input(i)) && runs-- == 0) return i;
  }
  return all;
}

}  // namespace

BoardWorker::BoardWorker(Rack& rack, FindingRegistry& findings, UnexaminedFaults& unexamined,
                         PooledBoard& board)
    : rack_(rack), findings_(findings), unexamined_(unexamined), board_(board) {
  device_.on_recovery([this](const std::string& step) { announce_recovery(step); });
  // On a slow link one sweep takes minutes.
  device_.on_progress([this] {
    last_answer_ = clock_.now();
    return pending_.empty() || !rack_.is_ending();
  });
}

void BoardWorker::announce_recovery(const std::string& step) {
  if (rack_.is_stopped() || (rack_.is_ending() && !is_up())) {
    throw BusyError(fmt::format("{} needs a {}, and the campaign is ending", printable_name(name()), step),
                    "");
  }
  rack_.note(fmt::format("{} does not answer: trying a {}", printable_name(name()), step));
  ++recoveries_;
}

void BoardWorker::run() {
  rack_.note_board_change();
  if (state_ == State::quarantined) rack_.note(printable_name(name()) + " is back");
  condemned_.reset();
  try {
    // Working ends without an error only if the board has come back with another firmware.
    for (;; work()) join();
  } catch (const std::exception& error) {
    if (dynamic_cast<const LinkError*>(&error) == nullptr) enter(State::retired);
    throw;
  }
}

void BoardWorker::join() {
  firmware_ = &rack_.firmware_of(*this);
  RunnerOptions options{.avoid = !rack_.settings().kind().is_exhaustive};
  // A busy host makes batches look slow, and must not make the target run more often than --runs says.
  if (rack_.limits_runs()) options.slow_batch_allowance = 10s;
  options.limits.hurry = [this] { return rack_.must_hurry(); };
  options.limits.must_stop = [this] { return rack_.must_stop_triage(device_.reset_time()); };
  options.is_ending = [this] { return rack_.is_ending(); };
  options.on_seen = [this](const Finding* seen) {
    seen != nullptr ? unexamined_.hold(*seen, rack_.brief_totals()) : unexamined_.drop(name());
  };
  options.on_also_seen = [this](const Finding& seen) { unexamined_.add(seen, rack_.brief_totals()); };
  options.on_fault = [this](const FaultReport& report) { take_fault(report); };
  options.on_activity = [this](std::string_view activity) {
    activity_ = activity;
    // The board has answered the trials.
    if (activity.empty()) last_answer_ = clock_.now();
  };
  if (runner_) unexplained_ += runner_->unexplained();
  runner_.emplace(device_, firmware_->known, std::move(options));
  enter(State::working);
  examine_waiting_faults();
  while (firmware_->is_starting) rack_.wait_for_work();
  if (!firmware_->strategy) start_search();
}

bool BoardWorker::has_waiting_fault() const {
  return !rack_.is_stopped() && !rack_.must_stop_triage(device_.reset_time()) &&
         unexamined_.has_one_for(name(), firmware_->identity);
}

void BoardWorker::examine_waiting_faults() {
  while (has_waiting_fault()) runner_->resume(*unexamined_.take(name(), firmware_->identity));
}

void BoardWorker::start_search() {
  {
    const ScopedValue starting(firmware_->is_starting, true);
    const SearchSettings& settings = rack_.settings();
    SearchOptions search = settings.options_for(device_.info());
    if (settings.kind().is_adaptive && search.prefix.size() < search.max_len) {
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

void BoardWorker::recheck_findings() {
  for (const auto& stored : std::list(findings_.entries())) {
    if (!stored.finding.confirmed || stored.finding.firmware == firmware_->identity) continue;
    device_.reset();
    for (Query& step : steps_of(stored.finding)) ask(std::move(step));
    runner_->settle();
  }
}

/// Runs a query of the campaign's own, as far as --runs allows.
Answer BoardWorker::ask(Query query) {
  query.candidates.resize(std::min<std::uint64_t>(query.candidates.size(), rack_.runs_available()));
  Answer answer = runner_->ask(std::move(query));
  executions_ += rack_.record(answer, firmware_->is_main);
  return answer;
}

void BoardWorker::work() {
  for (;;) {
    if (may_feed()) feed();
    if (runner_->outstanding() != 0) {
      take(runner_->receive());
    } else if (condemned_) {
      throw LinkError(*condemned_, "check its power, its wiring and its flash");
    } else if (device_.info().identity != firmware_->identity) {
      return;
    } else if (has_waiting_fault() && !rack_.is_ending()) {
      examine_waiting_faults();
    } else if (FindingRegistry::Entry* open = findings_.next_for(firmware_->identity, name())) {
      retest(*open);
    } else if (rack_.is_ending() && state_ != State::resting) {
      // A fault that triage has had to leave must stay the one in hand.
      if (!rack_.must_stop_triage(device_.reset_time())) runner_->settle();
      enter(State::resting);
    } else {
      rack_.wait_for_work();
    }
  }
}

bool BoardWorker::may_feed() {
  // The search may use the id of a recalled query again.
  const bool has_recalled = !pending_.empty() && pending_.begin()->second.is_recalled;
  return !rack_.is_ending() && !condemned_ && !has_recalled && !has_waiting_fault() &&
         device_.info().identity == firmware_->identity &&
         findings_.next_for(firmware_->identity, name()) == nullptr;
}

void BoardWorker::feed() {
  enter(State::working);
  while (runner_->has_room() && rack_.runs_available() != 0) {
    std::optional<Query> query = firmware_->strategy->next();
    if (!query && pending_.empty() && rack_.recall_stalled(*firmware_)) continue;
    if (!query) {
      firmware_->is_exhausted = firmware_->queries_out == 0;
      return;
    }
    if (pending_.empty()) last_answer_ = clock_.now();
    const std::size_t count = candidates_within(*query, rack_.runs_available(), device_.gate());
    pending_[query->id] = {*query, count, clock_.now()};
    query->candidates.resize(count);
    ++firmware_->queries_out;
    rack_.reserve_runs(count);
    runner_->submit(std::move(*query));
  }
}

void BoardWorker::take(const Answer& answer) {
  const PendingQuery sent = std::move(pending_.extract(answer.query.id).mapped());
  const bool same_firmware = device_.info().identity == firmware_->identity;
  last_answer_ = clock_.now();
  rack_.release_runs(sent.count);
  executions_ += rack_.record(answer, firmware_->is_main && same_firmware);
  if (sent.is_recalled) return;

  --firmware_->queries_out;
  firmware_->usual_wait += (clock_.now() - sent.at - firmware_->usual_wait) / 8;
  firmware_->may_recall = true;
  const bool is_cut_short = std::ranges::count(answer.results, Outcome::pending, &Result::outcome) != 0;
  if (sent.count < sent.whole.candidates.size() || is_cut_short || !same_firmware) {
    firmware_->strategy->take_back(sent.whole);
  } else {
    firmware_->strategy->take(answer);
  }
  rack_.took_answer(*firmware_, answer);
}

bool BoardWorker::has_stalled() const {
  return !pending_.empty() && clock_.now() - last_answer_ >= std::max(least_stall, 8 * firmware_->usual_wait);
}

bool BoardWorker::recall_if_stalled() {
  if (!has_stalled() || pending_.begin()->second.is_recalled) return false;
  give_back();
  return true;
}

void BoardWorker::give_back() {
  for (auto& [id, sent] : pending_) {
    if (std::exchange(sent.is_recalled, true)) continue;
    firmware_->strategy->take_back(sent.whole);
    --firmware_->queries_out;
  }
}

void BoardWorker::retest(FindingRegistry::Entry& open) {
  enter(State::working);
  std::optional<bool> reproduced;
  {
    const ScopedValue trying(open.is_being_tried, true);
    // A late death from its own last inputs must not count for the finding.
    runner_->settle();
    const Finding finding = open.finding;
    const ScopedValue activity(activity_, "trying a finding of " + printable_name(finding.board));
    try {
      reproduced = second_opinion(device_, finding);
    } catch (const LinkError&) {
      findings_.add_opinion(open, name(), std::nullopt);
      throw;
    }
  }
  findings_.add_opinion(open, name(), reproduced);
  rack_.note_new_work();
}

void BoardWorker::take_fault(const FaultReport& report) {
  const Finding& finding = report.finding;
  if (finding.is_unexamined) return;  // it is on the disk already, and waits for the board's return
  if (!report.is_new && findings_.find(finding) != nullptr) return findings_.add_hit(finding, name());
  rack_.add_finding(finding);
}

void BoardWorker::enter(State state) {
  if (std::exchange(state_, state) != state) rack_.note_board_change();
}

void BoardWorker::leave() {
  give_back();
  for (const auto& [id, sent] : std::exchange(pending_, {})) rack_.release_runs(sent.count);
  unexamined_.set_aside(name(), firmware_ != nullptr && rack_.has_another_board(*this));
  enter(State::quarantined);
}

BoardStatus BoardWorker::status() const {
  BoardStatus status{.name = name(),
                     .activity = activity_,
                     .executions = executions_,
                     .unexplained = unexplained_ + (runner_ ? runner_->unexplained() : 0),
                     .device = device_.stats(),
                     .firmware = device_.info().identity,
                     .is_up = is_up(),
                     .recoveries = recoveries_,
                     .quarantines = board_.quarantines()};
  const Time now = clock_.now();
  const auto seconds = [](Duration duration) {
    return format_duration(std::chrono::ceil<std::chrono::seconds>(duration));
  };
  if (!device_.recovery_step().empty()) {
    status.activity = device_.recovery_step();
    status.is_up = false;
  } else if (trouble() && now < board_.retry_at()) {
    status.activity =
        fmt::format("in quarantine for {} more: {}", seconds(board_.retry_at() - now), trouble()->what());
  } else if (!is_up()) {
    status.activity = "connecting";
  } else if (state_ == State::resting) {
    status.activity = "finished";
  } else if (activity_.empty() && has_stalled()) {
    status.activity = "no answer for " + seconds(now - last_answer_);
    status.is_up = false;
  }
  return status;
}

}  // namespace feeler
