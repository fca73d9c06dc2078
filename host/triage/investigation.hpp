// The work on one fault: find what causes it, make that small, and count how often it repeats.
#pragma once

#include "host/triage/trials.hpp"

namespace feeler {

/// How often a cause is tried before it is dismissed, and how often a finding is run to confirm it.
inline constexpr unsigned usual_attempts = 3;

/// The input that brought the device down; of a sequence, the last.
struct Culprit {
  std::uint64_t query_id = 0;
  Input input;  ///< as it was asked for, before any fix-up
};

class Investigation {
 public:
  Investigation(Device& device, const Incident& incident, TriageLimits limits);

  /// Takes these as the cause, if they are one, always or now and then.
  bool adopt(const Steps& steps);
  /// Looks for the fewest of the recent inputs that cause the fault, or for one that does when it is
  /// repeated, if it `may_be_leak`. False if none do, or if the device goes down without them too.
  bool search_history(const Interruption& interruption, bool may_be_leak);
  /// After either has failed: whether that is because the inputs bring the device down only in a batch.
  bool blames_batch() const { return blames_batch_; }

  bool has_cause() const { return located_; }
  /// The rest needs a cause.
  const Culprit& culprit() const { return culprit_; }
  /// Whether the device goes down before it has answered the last input.
  bool is_prompt() const { return prompt_; }
  const Finding& finding() const { return finding_; }

  void minimise();
  /// Counts "reproduced k of n", and goes back to the original inputs if the minimised ones fail.
  void confirm();

 private:
  enum class Reset { always, lazily };
  enum class Evidence { none, cause, not_the_inputs };

  std::optional<TrialFailure> run_trial(const Steps& steps, Reset reset);
  bool reproduces(const Steps& steps, Reset reset);
  bool counts(const TrialFailure& failure) const;
  Evidence try_as_cause(Steps steps);
  Evidence try_as_intermittent(const Query& step);
  Evidence try_as_leak(const Query& step, std::size_t most);
  bool fails_by_itself(Duration within);
  bool needs_batch(const Steps& steps);
  void narrow_candidates(Steps& steps);
  void settle_on(const Steps& steps);
  void minimise_input(std::size_t index, Reset reset, const Framing& framing);
  void minimise_sequence();
  void minimise_leak();
  void count_reproductions();
  void start_budget(std::size_t sure_trials);
  bool has_budget() const;

  Trials trials_;
  TriageLimits limits_;
  Incident incident_;
  Finding finding_;
  Setup original_setup_;
  Culprit culprit_;
  bool located_ = false;
  bool blames_batch_ = false;
  bool prompt_ = false;
  /// A trial repeats its input up to this many times, since the fault comes only now and then.
  unsigned repeats_ = 1;
  /// Of the latest attempts to confirm it, those in which the device reported another fault.
  unsigned other_reports_ = 0;
  Duration settle_;
  std::optional<TrialFailure> last_;
  std::uint64_t spent_before_ = 0;  ///< of the guard's budgets
  Time budget_ends_;
  std::size_t budget_trials_ = 0, sure_trials_ = 0;
};

/// A shim is silent while it runs a request, and its main loop feeds no watchdog during a poll. So inputs
/// that are each quick enough can add up to what looks like a hang.
bool may_come_from_batch(const Fault& fault, const DeviceInfo& device);
/// How many inputs the device may have started since it booted.
std::uint64_t executions_before(const Interruption& interruption);
/// The candidate that the device says it was running, or the only one that it can have been.
std::optional<Query> suspect_of(const Interruption& interruption);

}  // namespace feeler
