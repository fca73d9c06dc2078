#include "host/triage/examiner.hpp"

#include <algorithm>

#include "base/scoped_value.hpp"
#include "host/triage/signature.hpp"

namespace feeler {
namespace {

/// A released shim runs this many candidates in one poll, unless it is told otherwise.
constexpr std::size_t usual_poll = 16;
/// A longer reproducer is not written to the disk again while it is minimised.
constexpr std::size_t most_inputs_in_hand = 1024;
/// A smashed stack may end at another address in every trial.
constexpr std::size_t most_also_seen = 4;

/// Shows an activity for as long as it lives.
struct Activity {
  Activity(const RunnerOptions& shown_by, const std::string& text) : options(shown_by) {
    options.on_activity(text);
  }
  ~Activity() { options.on_activity(""); }
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  const RunnerOptions& options;
};

/// Whether a board that is merely busy could look like this.
bool may_be_busy(const Fault& fault) {
  return fault.outcome() == Outcome::hang || fault.cause == Fault::Cause::reboot;
}

/// The candidates that may have been running, of the oldest query that was not answered in full. With a
/// record, those of the last poll, latest first.
std::optional<std::pair<Query, std::vector<std::size_t>>> unanswered_of(const Interruption& interruption) {
  std::vector<std::size_t> indexes;
  if (const auto& place = interruption.incident.place) {
    for (std::size_t i = place->candidate + 1; i-- > 0 && indexes.size() < usual_poll;) indexes.push_back(i);
    return std::pair(interruption.in_flight.at(place->query), indexes);
  }
  for (const Answer& answer : interruption.unfinished) {
    for (std::size_t i = 0; i < answer.results.size(); ++i) {
      if (answer.results[i].outcome == Outcome::pending) indexes.push_back(i);
    }
    if (!indexes.empty()) return std::pair(answer.query, indexes);
  }
  return std::nullopt;
}

}  // namespace

Examiner::Examiner(Device& device, KnownFaults& known, const RunnerOptions& options, Skipper& skipper,
                   const UsualPace& pace)
    : device_(device),
      known_(known),
      options_(options),
      skipper_(skipper),
      pace_(pace),
      limits_(options.limits) {
  limits_.on_failure = [this](const Interruption& interruption) { note_trial_failure(interruption); };
  // Bringing a silent board back can take long, and so a hang is noted before that.
  device_.on_silence([this](const Interruption& interruption) {
    if (!is_examining_) note_seen(interruption);
  });
}

Finding Examiner::as_seen(const Interruption& interruption) const {
  const auto suspect = suspect_of(interruption);
  const auto unanswered = unanswered_of(interruption);
  const Steps steps = suspect      ? Steps{*suspect}
                      : unanswered ? Steps{unanswered->first.subset(unanswered->second)}
                                   : interruption.in_flight;
  Finding finding{
      .fault = interruption.incident.fault, .log = interruption.log, .board = device_.config().name};
  finding.firmware = device_.info().identity;
  finding.original = inputs_of(steps);
  finding.reproducer = Case::of_sequence(finding.original, steps.empty() ? Setup() : steps.back().setup);
  finding.needs_fix_up = device_.info().fix_up && !steps.empty() && !steps.back().raw;
  finding.signature = signature_of(finding.fault, finding.original);
  return finding;
}

void Examiner::note_seen(const Interruption& interruption) {
  const Finding seen = as_seen(interruption);
  if (seen.fault.self_reported() || !seen.reproducer.inputs.empty()) options_.on_seen(&seen);
}

void Examiner::note_trial_failure(const Interruption& interruption) {
  const Fault& fault = interruption.incident.fault;
  if (!fault.pc || seen_at_.contains(*fault.pc)) return;
  const Finding seen = as_seen(interruption);
  if (!has_stable_address(fault, seen.reproducer.inputs)) return;
  seen_at_.insert(*fault.pc);
  if (seen_at_.size() <= most_also_seen && known_.find(seen.signature) == nullptr)
    options_.on_also_seen(seen);
}

Examiner::Conclusion Examiner::examine(const Interruption& interruption, bool is_repeat, bool was_alone) {
  const Incident& incident = interruption.incident;
  const bool is_broken_link = incident.link_only && incident.fault.cause != Fault::Cause::silence;
  std::optional<Conclusion> conclusion = is_broken_link ? Conclusion{} : blame_known(interruption);
  if (!conclusion) {
    note_seen(interruption);
    seen_at_ = {incident.fault.pc.value_or(0)};
    const ScopedValue examining(is_examining_, true);
    const Activity activity(options_, "looking for the cause of: " + incident.fault.describe());
    try {
      conclusion = look_into(interruption, incident.link_only && !is_repeat, was_alone);
    } catch (const TriageStopped&) {
      return {};
    } catch (const LinkError&) {
      report_unexamined(as_seen(interruption));
      throw;
    }
  }
  options_.on_seen(nullptr);
  return *conclusion;
}

void Examiner::resume(const Finding& seen) {
  if (seen.fault.pc && known_.match(seen.fault, seen.reproducer) != nullptr) return options_.on_seen(nullptr);
  seen_at_ = {seen.fault.pc.value_or(0)};
  Interruption interruption{.incident = {seen.fault}, .in_flight = steps_of(seen), .log = seen.log};
  interruption.began = interruption.noticed = interruption.recovered = device_.clock().now();
  for (const Query& step : interruption.in_flight)
    interruption.unfinished.push_back({step, std::vector<Result>(step.candidates.size())});
  // How long the board had been up is not known any more.
  if (seen.fault.self_reported()) interruption.history.assume_long();
  const ScopedValue examining(is_examining_, true);
  const Activity activity(options_, "examining an earlier fault: " + seen.fault.describe());
  try {
    look_into(interruption, false, false);
  } catch (const TriageStopped&) {
    return;
  } catch (const LinkError&) {
    // These inputs have now lost the board twice. A third time would prove no more.
    Finding fatal = seen;
    fatal.signature = signature_of(seen.fault, seen.reproducer.inputs);
    fatal.is_unexamined = false;
    fatal.attempts = fatal.reproduced = 1;
    report_unconfirmed(std::move(fatal));
    options_.on_seen(nullptr);
    throw;
  }
  options_.on_seen(nullptr);
}

bool Examiner::find_slow_input(const Answer& slow, Duration time) {
  const Time began = device_.clock().now();
  const ScopedValue examining(is_examining_, true);
  const Activity activity(options_, "looking for a slow input");
  seen_at_.clear();
  try {
    Trials trials(device_, limits_);
    if (!SlowInputSearch(trials, pace_, skipper_).search(slow, time)) return false;
  } catch (const TriageStopped&) {
    return false;
  }
  skipper_.charge_slow(time + (device_.clock().now() - began));
  return true;
}

std::optional<Examiner::Conclusion> Examiner::blame_known(const Interruption& interruption) {
  const Fault& fault = interruption.incident.fault;
  if (!options_.avoid || interruption.incident.link_only) return std::nullopt;
  const auto suspect = suspect_of(interruption);
  Finding* known = suspect ? known_.match(fault, suspect->case_at(0)) : nullptr;
  if (known == nullptr || !known_.is_prompt(*known)) return std::nullopt;
  // Only an address tells a known hang from a batch that was too long.
  if (known->signature != signature_of(fault, {suspect->input(0)}) && fault.cause == Fault::Cause::watchdog &&
      known_.skip_rules().predict(suspect->case_at(0)) == nullptr) {
    return std::nullopt;
  }
  ++known->hits;
  return blame({*known, false, Culprit{suspect->id, suspect->input(0)}}, suspect->setup, interruption);
}

/// A shim is silent while it runs a request, and its main loop feeds no watchdog during a poll. So
/// before anything counts as a hang, the inputs that were in flight run one at a time.
Examiner::Conclusion Examiner::look_into(const Interruption& interruption, bool may_be_stall,
                                         bool was_alone) {
  std::optional<Query> suspect = suspect_of(interruption);
  const auto unanswered = unanswered_of(interruption);
  const bool is_busy_possible = may_be_busy(interruption.incident.fault);
  bool may_be_batch = false;
  if (device_.info().sweeps && unanswered && !was_alone && (is_busy_possible || !suspect)) {
    Trials trials(device_, limits_);
    SlowInputSearch search(trials, pace_, skipper_);
    if (search.run_each(unanswered->first, unanswered->second) && is_busy_possible && !search.failure()) {
      device_.count_fault("batches that were too slow");
      skipper_.charge_slow(device_.clock().now() - interruption.began);
      return {.has_learned = true};
    }
    // A stall in the link is simply asked again.
    if (may_be_stall && !search.failure()) return {};
    if (search.failure()) suspect = search.failure()->step;
    may_be_batch =
        !search.failure() && is_busy_possible && interruption.incident.fault.cause != Fault::Cause::silence;
  } else if (may_be_stall) {
    return {};
  }
  return investigate(interruption, suspect, may_be_batch);
}

Examiner::Conclusion Examiner::investigate(const Interruption& interruption, std::optional<Query> suspect,
                                           bool may_be_batch) {
  const Fault& fault = interruption.incident.fault;
  const std::uint64_t since_boot = interruption.history.executions();
  Investigation investigation(device_, interruption.incident, limits_);
  if (may_be_batch && investigation.fails_in_batches(interruption.in_flight) && device_.shrink_batches()) {
    device_.count_fault("batches that were too slow");
    return {.has_learned = true};
  }
  if (suspect && investigation.adopt({*suspect})) return conclude(investigation, interruption);
  if (Finding* leak = options_.avoid ? known_.match_leak(fault, since_boot) : nullptr) {
    ++leak->hits;
    options_.on_fault({*leak, false, std::nullopt});
    return {.has_learned = true};
  }
  // Looking for a leak is slow. A reboot from outside seldom comes twice after about as many inputs.
  const bool may_be_leak = fault.self_reported() || (4 * since_boot > 3 * last_unexplained_after_ &&
                                                     3 * since_boot < 4 * last_unexplained_after_);
  if (investigation.search_history(interruption, may_be_leak)) return conclude(investigation, interruption);
  last_unexplained_after_ = since_boot;
  report_unreproduced(interruption);
  return {};
}

Examiner::Conclusion Examiner::conclude(Investigation& investigation, const Interruption& interruption) {
  const Finding& located = investigation.finding();
  Finding* finding = known_.match(located.fault, located.reproducer);
  bool is_new = false;
  if (finding == nullptr) {
    if (located.reproducer.inputs.size() <= most_inputs_in_hand) options_.on_seen(&located);
    options_.on_activity("minimising and confirming: " + located.fault.describe());
    if (options_.minimise) investigation.minimise();
  }
  // Reboots from outside may have happened to fall on an input that only looks like a known one.
  if (finding == nullptr || (!located.fault.self_reported() && located.signature != finding->signature)) {
    investigation.confirm();
    if (!located.confirmed && !located.fault.self_reported()) {
      report_unreproduced(interruption);
      return {};
    }
    // Its inputs tripped the watchdog in a batch, and do not when they run one at a time.
    if (!located.confirmed && located.fault.cause == Fault::Cause::watchdog && device_.info().sweeps) {
      device_.count_fault("batches that were too slow");
      return {Blamed{investigation.culprit(), Outcome::unknown}};
    }
  }
  if (finding != nullptr) {
    ++finding->hits;
  } else {
    std::tie(finding, is_new) = known_.add(located);
  }
  if (finding->confirmed) known_.note_timing(*finding, investigation.is_prompt());
  Conclusion conclusion =
      blame({*finding, is_new, finding->confirmed ? std::optional(investigation.culprit()) : std::nullopt},
            located.reproducer.setup, interruption);
  // It has brought the board down more than once, so it is not sent again, even if it is not confirmed.
  if (!finding->confirmed) conclusion.blamed = {investigation.culprit(), Outcome::unknown};
  return conclusion;
}

Examiner::Conclusion Examiner::blame(const FaultReport& report, const Setup& setup,
                                     const Interruption& interruption) {
  options_.on_fault(report);
  // The input that a leak ends on is like any other, and the search gets its real verdict.
  if (!report.culprit || (report.finding.is_leak() && options_.avoid)) return {.has_learned = true};
  const Culprit& culprit = *report.culprit;
  // The examination of a new fault is not what the next hit will cost.
  const Duration cost = (report.is_new ? interruption.recovered : device_.clock().now()) - interruption.began;
  skipper_.note_fault(culprit.query_id, report.finding.signature, {setup, culprit.input}, cost);
  if (report.finding.fault.cause == Fault::Cause::silence) device_.expect_hangs();
  return {Blamed{culprit, report.finding.fault.outcome()}};
}

/// A fault that the device reported may still be a bug, and is kept apart from the findings. A watchdog is
/// not, where inputs that are each quick enough can add up to it.
void Examiner::report_unreproduced(const Interruption& interruption) {
  Finding finding = as_seen(interruption);
  if (!finding.fault.self_reported() ||
      (finding.fault.cause == Fault::Cause::watchdog && device_.info().sweeps)) {
    ++unexplained_;
    return;
  }
  finding.attempts = suspect_of(interruption) ? usual_attempts : 0;
  report_unconfirmed(std::move(finding));
}

void Examiner::report_loss(const Interruption& interruption) {
  Finding finding = as_seen(interruption);
  if (!finding.fault.self_reported()) ++unexplained_;
  if (!finding.fault.self_reported() && interruption.in_flight.empty()) return;
  options_.on_seen(&finding);
  report_unexamined(std::move(finding));
}

void Examiner::report_unexamined(Finding finding) {
  finding.is_unexamined = true;
  report_unconfirmed(std::move(finding));
}

void Examiner::report_unconfirmed(Finding finding) {
  const auto [known, is_new] = known_.add(std::move(finding));
  options_.on_fault({*known, is_new, std::nullopt});
}

}  // namespace feeler
