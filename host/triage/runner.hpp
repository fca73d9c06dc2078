// Runs queries on a device and answers every one in full. When the device goes down, the runner
// finds the input to blame, gives it the outcome crash or hang, and asks again for what was lost.
#pragma once

#include "base/random.hpp"
#include "host/triage/investigation.hpp"
#include "host/triage/known_faults.hpp"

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
  /// Skips inputs that are expected to hit a known fault, with the outcome `avoided`, and trusts the
  /// device's record to blame a known fault. Without it, every input runs and every blame is tested.
  bool avoid = false;
  TriageLimits limits;
  std::function<void(const FaultReport&)> on_fault = [](const FaultReport&) {};
  /// What triage is doing, for a status line; empty when it has finished.
  std::function<void(std::string_view)> on_activity = [](std::string_view) {};
};

class Runner {
 public:
  /// The device is connected.
  Runner(Device& device, KnownFaults& known, RunnerOptions options = {});

  Device& device() const { return device_; }
  bool has_room() const { return waiting_.empty() && device_has_room(); }
  std::size_t outstanding() const { return device_.outstanding() + waiting_.size(); }

  /// Outstanding queries need distinct ids.
  void submit(Query query);
  /// The answer to the oldest outstanding query. Throws LinkError if the device is lost.
  Answer receive();
  /// After a LinkError: the queries that were outstanding.
  std::vector<Query> abandon();

  // These need nothing to be outstanding.

  Answer ask(Query query);
  /// Waits for a late death from the last inputs, and reports it.
  void settle();

  /// Reboots and silences that no input reproduced, and that the device did not report itself.
  std::uint64_t unexplained() const { return unexplained_; }

 private:
  bool device_has_room() const { return device_.outstanding() == 0 || device_.has_room(); }
  void dispatch();
  void mark_avoided(Answer& answer);
  void learn_from(const Answer& answer);
  void handle(Interruption& interruption);
  bool blame_known(const Interruption& interruption);
  bool investigate(const Interruption& interruption);
  void report_unreproduced(const Interruption& interruption);
  void conclude(const FaultReport& report, const Setup& setup, bool by_itself, Time began);

  Device& device_;
  KnownFaults& known_;
  RunnerOptions options_;
  Random random_{1};
  /// Not with the device: they come after those that are.
  std::deque<Answer> waiting_;
  std::size_t pending_before_ = 0;  ///< candidates with no result, at the last interruption
  unsigned fruitless_ = 0;          ///< interruptions in a row with no candidate answered in between
  std::uint64_t unexplained_ = 0;
  /// An input that is running although it is expected to hit a known fault.
  std::optional<Culprit> let_through_;
  Time next_let_through_;
};

}  // namespace feeler
