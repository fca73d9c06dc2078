// Path-guided concolic execution: IP-GCE for a path that enters every callee, and IIP-GCE for one
// that passes over some.
#pragma once

#include "analysis/concolic/workbench.hpp"
#include "analysis/paths/paths.hpp"

namespace feeler::analysis {

struct Guided {
  enum class Status {
    reached,
    infeasible,  ///< the branch contradicts those before it
    fixed,       ///< the branch does not depend on the input when the path comes to it
    not_found,   ///< no single negation brings a run closer
    too_hard,    ///< for the solver
    stopped,     ///< the run ended first: a fault, an unsupported construct, a loop
    out_of_time,
  } status;
  Bytes input;               ///< if it is reached; a seed then, unless it is empty
  std::size_t followed = 0;  ///< steps
};

/// Every run on the way that shows something new becomes a seed too.
Guided follow_path(Workbench& bench, const RarePath& path, Time deadline = never);

}  // namespace feeler::analysis
