#include "host/triage/examiner.hpp"

#include <algorithm>

#include "base/scoped_value.hpp"
#include "host/triage/signature.hpp"

namespace feeler {
namespace {

/// A released shim runs this many candidates in one poll, unless it is told otherwise.
constexpr std::size_t usual_poll = 16;
constexpr unsigned stuck_after = 3;
constexpr unsigned most_rounds = 20;
constexpr Duration time_for_rounds = 5s;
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

/// The candidates that may have kept the device from answering. First those of the last poll, latest first,
/// if there is a record. Then those of the oldest query that was not answered in full: a poll can span
/// queries.
std::vector<std::pair<Query, std::vector<std::size_t>>> unanswered_of(const Interruption& interruption) {
  std::vector<std::pair<Query, std::vector<std::size_t>>> groups;
  if (const auto& place = interruption.incident.place) {
    auto& indexes = groups.emplace_back(interruption.in_flight.at(place->query), 0).second;
    for (std::size_t i = place->candidate + 1; i-- > 0 && indexes.size() < usual_poll;) indexes.push_back(i);
    if (place->query == 0) return groups;
  }
  for (const Answer& answer : interruption.unfinished) {
    std::vector<std::size_t> indexes;
    for (std::size_t i = 0; i < answer.results.size(); ++i) {
      if (answer.results[i].outcome == Outcome::pending) indexes.push_back(i);
    }
    if (indexes.empty()) continue;
    groups.emplace_back(answer.query, std::move(indexes));
    break;
  }
  return groups;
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
  const Steps steps = suspect               ? Steps{*suspect}
                      : !unanswered.empty() ? Steps{unanswered[0].first.subset(unanswered[0].second)}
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

Examiner::Conclusion Examiner::examine(const Interruption& interruption, unsigned in_a_row, bool was_alone) {
  const Incident& incident = interruption.incident;
  const bool is_broken_link = incident.link_only && incident.fault.cause != Fault::Cause::silence;
  std::optional<Conclusion> conclusion = is_broken_link ? Conclusion{} : blame_known(interruption);
  if (!conclusion) {
    note_seen(interruption);
    seen_at_ = {incident.fault.pc.value_or(0)};
    const ScopedValue examining(is_examining_, true);
    const Activity activity(options_, "looking for the cause of: " + incident.fault.describe());
    try {
      conclusion = look_into(interruption, incident.link_only && in_a_row == 1, was_alone);
      // Whatever the trials have shown, smaller batches are worth a try before the board is given up.
      const bool is_stuck = in_a_row >= stuck_after && !conclusion->blamed && !conclusion->has_learned;
      if (is_stuck && may_come_from_batch(incident.fault, device_.info()) && device_.shrink_batches())
        conclusion = blame_batch();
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
  // No single input would reproduce a leak, so its address has to do.
  if (known == nullptr || !(known->is_leak() ? has_stable_address(fault, {}) : known_.is_prompt(*known)))
    return std::nullopt;
  // Only an address tells a known hang from a batch that was too long.
  if (known->signature != signature_of(fault, {suspect->input(0)}) && fault.cause == Fault::Cause::watchdog &&
      known_.skip_rules().predict(suspect->case_at(0)) == nullptr) {
    return std::nullopt;
  }
  ++known->hits;
  return blame({*known, false, Culprit{suspect->id, suspect->input(0)}}, suspect->setup, interruption);
}

/// A batch names no input, or one that only came last. So those that were in flight first run one at a time.
Examiner::Conclusion Examiner::look_into(const Interruption& interruption, bool may_be_stall,
                                         bool was_alone) {
  std::optional<Query> suspect = suspect_of(interruption);
  const bool may_be_busy = may_come_from_batch(interruption.incident.fault, device_.info());
  if (device_.info().sweeps && !was_alone && (may_be_busy || !suspect)) {
    Trials trials(device_, limits_);
    SlowInputSearch search(trials, pace_, skipper_);
    const auto groups = unanswered_of(interruption);
    const auto holds_slow_input = [&](const auto& group) {
      return search.run_each(group.first, group.second);
    };
    bool has_slow_input = std::ranges::any_of(groups, holds_slow_input);
    // Where nothing names the input, more rounds show a fault that comes only now and then.
    const Time end = device_.clock().now() + time_for_rounds;
    for (unsigned left = suspect || may_be_stall ? 0 : most_rounds;
         left > 0 && !has_slow_input && !search.failure() && device_.clock().now() < end; --left) {
      has_slow_input = std::ranges::any_of(groups, holds_slow_input);
    }
    if (search.failure()) {
      suspect = search.failure()->step;
      may_be_stall = false;
    } else if (has_slow_input && may_be_busy) {
      skipper_.charge_slow(device_.clock().now() - interruption.began);
      return blame_batch();
    }
  }
  // A stall in the link is simply asked again.
  return may_be_stall ? Conclusion{} : investigate(interruption, suspect);
}

/// The batch will be another when it is sent again: shorter, or without its slow inputs.
Examiner::Conclusion Examiner::blame_batch() {
  device_.count_fault("batches that were too slow");
  return {.has_learned = true};
}

/// Whether a fault may be a bug even if nothing confirms it. Silence or a reboot can come from outside, and a
/// watchdog from a batch.
bool Examiner::speaks_for_itself(const Fault& fault) const {
  return fault.self_reported() && !may_come_from_batch(fault, device_.info());
}

Examiner::Conclusion Examiner::investigate(const Interruption& interruption,
                                           const std::optional<Query>& suspect) {
  const Fault& fault = interruption.incident.fault;
  const std::uint64_t since_boot = executions_before(interruption);
  Investigation investigation(device_, interruption.incident, limits_);
  if (suspect && investigation.adopt({*suspect})) return conclude(investigation, interruption);
  if (Finding* leak = options_.avoid ? known_.match_leak(fault, since_boot) : nullptr) {
    ++leak->hits;
    if (!suspect) return blame({*leak, false, std::nullopt}, {}, interruption);
    return blame({*leak, false, Culprit{suspect->id, suspect->input(0)}}, suspect->setup, interruption);
  }
  // Looking for a leak is slow. A reboot from outside seldom comes twice after about as many inputs.
  const bool may_be_leak = fault.self_reported() || (4 * since_boot > 3 * last_unexplained_after_ &&
                                                     3 * since_boot < 4 * last_unexplained_after_);
  if (investigation.search_history(interruption, may_be_leak)) return conclude(investigation, interruption);
  if (investigation.blames_batch() && device_.shrink_batches()) return blame_batch();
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
    if (options_.avoid) finding = known_.match(located.fault, located.reproducer);
  }
  // Reboots from outside may have happened to fall on an input that only looks like a known one. In a
  // campaign that costs one hit too many, and confirming an intermittent fault again would take minutes.
  const bool is_doubtful = finding != nullptr && !options_.avoid && !located.fault.self_reported() &&
                           located.signature != finding->signature;
  if (finding == nullptr || is_doubtful) {
    investigation.confirm();
    if (!located.confirmed && !speaks_for_itself(located.fault)) {
      report_unreproduced(interruption);
      return {};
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
  const bool is_leak = report.finding.is_leak() && options_.avoid;
  if (!report.culprit) return {.has_learned = true, .was_leak = is_leak};
  const Culprit& culprit = *report.culprit;
  // The examination of a new fault is not what the next hit will cost.
  const Duration cost = (report.is_new ? interruption.recovered : device_.clock().now()) - interruption.began;
  if (is_leak) {
    // The search gets the real verdict of the input that a leak ends on.
    skipper_.note_leak(culprit.query_id, report.finding.signature, {setup, culprit.input}, cost);
    return {.has_learned = true, .was_leak = true};
  }
  skipper_.note_fault(culprit.query_id, report.finding.signature, {setup, culprit.input}, cost);
  if (report.finding.fault.cause == Fault::Cause::silence) device_.expect_hangs();
  return {Blamed{culprit, report.finding.fault.outcome(), cost}};
}

void Examiner::report_unreproduced(const Interruption& interruption) {
  Finding finding = as_seen(interruption);
  if (!speaks_for_itself(finding.fault)) {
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
