// Runs queries on a device and answers every one in full. When the device goes down, the runner has
// the input to blame found, gives it the outcome crash or hang, and asks again for what was lost.
#pragma once

#include "host/triage/examiner.hpp"

namespace feeler {

class Runner {
 public:
  /// The device is connected.
  Runner(Device& device, KnownFaults& known, RunnerOptions options = {});

  Device& device() const { return device_; }
  bool has_room() const { return waiting_.empty() && !slow_answer_ && device_has_room(); }
  std::size_t outstanding() const { return device_.outstanding() + waiting_.size(); }

  /// Outstanding queries need distinct ids.
  void submit(Query query);
  /// The answer to the oldest outstanding query. Throws LinkError if the device is lost. Results stay
  /// pending only after a fault that came while the options' is_ending() held.
  Answer receive();
  /// After a LinkError: the queries that were outstanding.
  std::vector<Query> abandon();

  // These need nothing to be outstanding.

  Answer ask(Query query);
  /// Waits for a late death from the last inputs, and reports it.
  void settle();
  /// Finishes the examination of a fault that on_seen() was given, in this run or an earlier one.
  void resume(const Finding& seen) { examiner_.resume(seen); }

  /// Reboots and silences that no input reproduced, and that the device did not report itself.
  std::uint64_t unexplained() const { return examiner_.unexplained(); }

 private:
  /// One candidate that runs with nothing else in flight, and the others of its query, which wait.
  struct Alone {
    std::size_t index;
    std::vector<std::size_t> held_back;
  };

  bool device_has_room() const { return device_.outstanding() == 0 || (!alone_ && device_.has_room()); }
  void dispatch();
  void submit_alone(std::size_t index);
  void take_back(Answer answer);
  void learn_from(const Answer& answer);
  void handle(Interruption& interruption);
  void retire(const Blamed& blamed);

  Device& device_;
  RunnerOptions options_;
  Skipper skipper_;
  UsualPace pace_{device_};
  Examiner examiner_;
  /// Not with the device: they come after those that are.
  std::deque<Answer> waiting_;
  /// Set once the first of those has been planned: its candidates that have yet to run alone.
  std::optional<std::deque<std::size_t>> planned_;
  std::optional<Alone> alone_;
  /// An answer that took too long, and its time. It is looked into once nothing is in flight.
  std::optional<std::pair<Answer, Duration>> slow_answer_;
  Time next_slow_search_;
  Duration in_slow_batches_{};
  /// The query that was the oldest when a leak last ran out.
  std::optional<std::uint64_t> first_at_leak_;
  std::size_t pending_before_ = 0;  ///< candidates with no result, at the last interruption
  unsigned fruitless_ = 0;          ///< interruptions in a row with no candidate answered in between
  bool gives_up_ = false;           ///< on what is waiting
};

}  // namespace feeler
