// Finds the inputs that make a sweep slow. A shim reports a request only once it has run all of it, so
// an input can be timed only by running it alone.
#pragma once

#include "host/triage/skipper.hpp"
#include "host/triage/trials.hpp"

namespace feeler {

/// Learns how long an execution usually takes on one device, and so what counts as slow.
class UsualPace {
 public:
  explicit UsualPace(const Device& device) : device_(device) {}

  /// Whether this many candidates of the query took far longer than usual. If not, it learns from them.
  bool is_slow_batch(const Query& query, std::size_t count, Duration time);
  /// The same for one input that ran alone.
  bool is_slow_input(const Case& input, Duration time) const;

 private:
  const Device& device_;
  std::optional<Duration> per_execution_;
};

class SlowInputSearch {
 public:
  /// An input that brought the device down when it ran alone.
  struct Failure {
    Query step;
    TrialFailure how;
  };

  /// What it finds goes to the skipper.
  SlowInputSearch(Trials& trials, const UsualPace& pace, Skipper& skipper)
      : trials_(trials), pace_(pace), skipper_(skipper) {}

  /// Looks at a few candidates of an answer that took `time`, and then bisects. True if one is slow.
  bool search(const Answer& answer, Duration time);
  /// Runs these candidates alone, in order, until one is slow or fails. True if one is slow.
  bool run_each(const Query& query, const std::vector<std::size_t>& indexes);

  const std::optional<Failure>& failure() const { return failure_; }

 private:
  std::optional<Duration> time_of(const Query& step);
  std::optional<Duration> slow_time_of(const Query& query, std::size_t index);
  bool examine(const Query& query, std::size_t index);

  Trials& trials_;
  const UsualPace& pace_;
  Skipper& skipper_;
  std::optional<Failure> failure_;
};

}  // namespace feeler
