// Proves paths infeasible with no run to go by. It executes the end of a path symbolically, with an unknown
// for all that came before and for all that a callee, the hardware or an interrupt may change. A
// contradiction that remains holds for every input.
#pragma once

#include "analysis/concolic/steps.hpp"
#include "analysis/graph/writes.hpp"
#include "analysis/solver/solver.hpp"

namespace feeler::analysis {

struct Refutation {
  bool is_proved = false;
  bool is_constant = false;  ///< the last branch has one outcome, whatever the branches before it
  /// The latest of the concretions whose value reaches the last branch, or null.
  const Concretion* culprit = nullptr;
};

class Refuter {
 public:
  Refuter(const Program& program, Time deadline);

  /// Some run must follow all steps but the last.
  Refutation examine(std::span<const Step> steps, std::span<const Concretion> concretions);

 private:
  const Program& program_;
  Writes writes_;
  Formulas formulas_;
  std::unique_ptr<Solver> z3_;
};

}  // namespace feeler::analysis
