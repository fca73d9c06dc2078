// Decides what it meant that a device went down: a known fault, a new one, a batch that was too long
// for the board's watchdog, or nothing that an input did.
#pragma once

#include <set>

#include "host/triage/investigation.hpp"
#include "host/triage/known_faults.hpp"
#include "host/triage/slow_inputs.hpp"

namespace feeler {

struct FaultReport {
  const Finding& finding;  ///< maybe not confirmed
  bool is_new = false;
  /// Nothing if no input reproduced it. If the device died late, the culprit's answer may have been
  /// given out already, with the verdict that it got.
  std::optional<Culprit> culprit;
};

struct RunnerOptions {
  bool minimise = true;
  /// Applies the skip rules, with the outcome `avoided`, and trusts the device's record to blame a
  /// known fault. Without it, every input runs and every blame is tested.
  bool avoid = false;
  /// No input is timed again until slow batches have taken this long in all.
  Duration slow_batch_allowance{};
  TriageLimits limits;
  /// Whether the fault in hand is to be the last.
  std::function<bool()> is_ending = [] { return false; };
  /// A fault that has yet to be examined, as soon as it is seen, and again when more is known. Null once
  /// it has been: on_fault has had the result by then. It stays if the board is lost or triage is stopped.
  std::function<void(const Finding*)> on_seen = [](const Finding*) {};
  /// Another crash, which a trial has run into. It is to be given to Runner::resume() later.
  std::function<void(const Finding&)> on_also_seen = [](const Finding&) {};
  std::function<void(const FaultReport&)> on_fault = [](const FaultReport&) {};
  /// What triage is doing, for a status line; empty when it has finished.
  std::function<void(std::string_view)> on_activity = [](std::string_view) {};
};

/// An input that is not to be sent again.
struct Blamed {
  Culprit culprit;
  Outcome outcome;
  Duration cost{};  ///< of the board's time
};

class Examiner {
 public:
  struct Conclusion {
    std::optional<Blamed> blamed;
    /// The same inputs will fare better when they are sent again.
    bool has_learned = false;
    /// A known leak has run out. It will again if the same inputs are enough for that.
    bool was_leak = false;
  };

  /// All of them outlive it.
  Examiner(Device& device, KnownFaults& known, const RunnerOptions& options, Skipper& skipper,
           const UsualPace& pace);
  ~Examiner() { device_.on_silence({}); }
  Examiner(const Examiner&) = delete;
  Examiner& operator=(const Examiner&) = delete;

  /// These throw LinkError if the device is lost. `in_a_row`: the interruptions, this one included, with no
  /// answer between them. `was_alone`: the suspect ran with nothing else in flight.
  Conclusion examine(const Interruption& interruption, unsigned in_a_row, bool was_alone);
  void resume(const Finding& seen);
  /// Returns whether an input explains why this answer took so long.
  bool find_slow_input(const Answer& slow, Duration time);

  /// The device did not come back.
  void report_loss(const Interruption& interruption);
  std::uint64_t unexplained() const { return unexplained_; }

 private:
  Finding as_seen(const Interruption& interruption) const;
  void note_seen(const Interruption& interruption);
  void note_trial_failure(const Interruption& interruption);
  std::optional<Conclusion> blame_known(const Interruption& interruption);
  Conclusion look_into(const Interruption& interruption, bool may_be_stall, bool was_alone);
  Conclusion investigate(const Interruption& interruption, const std::optional<Query>& suspect);
  Conclusion blame_batch();
  bool speaks_for_itself(const Fault& fault) const;
  Conclusion conclude(Investigation& investigation, const Interruption& interruption);
  Conclusion blame(const FaultReport& report, const Setup& setup, const Interruption& interruption);
  void report_unreproduced(const Interruption& interruption);
  void report_unexamined(Finding finding);
  void report_unconfirmed(Finding finding);

  Device& device_;
  KnownFaults& known_;
  const RunnerOptions& options_;
  Skipper& skipper_;
  const UsualPace& pace_;
  TriageLimits limits_;
  /// The addresses of the fault in hand, and of the other crashes that its trials have run into.
  std::set<std::uint32_t> seen_at_;
  bool is_examining_ = false;
  std::uint64_t unexplained_ = 0;
  /// How many inputs the board had run since its boot, at the last fault that nothing explained.
  std::uint64_t last_unexplained_after_ = 0;
};

}  // namespace feeler
