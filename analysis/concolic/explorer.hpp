// Carries on from the seeds so far, to the branches that none of them covers, the rarest first.
#pragma once

#include "analysis/concolic/workbench.hpp"
#include "analysis/counting/weights.hpp"

namespace feeler::analysis {

/// True if it ended because it finds nothing more, and false if time ran out.
bool explore(Workbench& bench, const Weights& weights);

}  // namespace feeler::analysis
