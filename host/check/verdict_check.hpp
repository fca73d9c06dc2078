// Looks for the ways in which adapters get their verdicts wrong. Each serious flaw comes with
// evidence, so a sound adapter is not blamed; a flaw that the survey does not reach is missed.
#pragma once

#include "host/check/flaw.hpp"
#include "host/check/obstacles.hpp"

namespace feeler {

struct CheckPlan {
  /// Ends the survey, given its executions so far. The tests that follow take a share of those again.
  std::function<bool(std::uint64_t)> is_enough;
  std::vector<Input> samples;  ///< the user's own inputs
  /// False where the protocol, not an adapter, gives the verdicts: they are then only tested for
  /// being repeatable.
  bool has_adapter = true;
  std::optional<Framing> framing;  ///< from the board file
};

struct VerdictReport {
  std::vector<Flaw> flaws;
  std::map<Outcome, std::uint64_t> counts;
  std::optional<Input> valid;  ///< an example
  std::vector<Obstacle> obstacles;
  std::optional<CounterGauge> counter;  ///< if the device has one
};

VerdictReport check_verdicts(const Examinee& device, const CheckPlan& plan);

}  // namespace feeler
