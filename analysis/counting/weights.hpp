// The probabilistic control-flow graph.
#pragma once

#include "analysis/graph/graph.hpp"
#include "analysis/solver/formulas.hpp"
#include "base/time.hpp"

namespace feeler::analysis {

struct Weights {
  /// For each edge: the chance that random bytes take it, or 1 if its branch does not depend on them.
  std::vector<double> probability;
  std::size_t counted = 0, estimated = 0;  ///< branches
};

/// Branches that are left at the deadline are estimated by sampling.
Weights weigh_edges(const Program& program, const Graph& graph, Time deadline = never);

/// The condition under which the branch or switch at the start of `edge` takes it.
Expr condition_for(const Program& program, Formulas& formulas, Expr subject, EdgeId edge);

}  // namespace feeler::analysis
