// Path-guided concolic execution. IP-GCE solves for the path's edge where a run leaves the path. IIP-GCE
// also tries other ways through the callees that the path passes over.
#pragma once

#include <memory>

#include "analysis/concolic/steps.hpp"
#include "analysis/concolic/workbench.hpp"

namespace feeler::analysis {

/// An input, and its run with the events.
struct Witness {
  Bytes input;
  Run run;
};

struct Guided {
  enum class Status {
    reached,
    infeasible,  ///< proved: the branch contradicts those before it
    fixed,       ///< proved: the branch does not depend on the input when the path comes to it
    not_found,
    too_hard,  ///< for the solver
    stopped,   ///< the run ended first: a fault, an unsupported construct, a loop
    out_of_time,
  } status;
  std::shared_ptr<const Witness> best;  ///< it follows the path furthest
  Overlap overlap;
  /// If not found: the path's own branches rule the step out in that run, and these values, in the order of
  /// their events, are why that is no proof.
  bool is_contradicted = false;
  std::vector<Concretion> concretions;

  bool is_proved() const { return status == Status::infeasible || status == Status::fixed; }
};

enum class Effort {
  quick,     ///< IP-GCE
  thorough,  ///< also IIP-GCE, and other lengths and numbers
};

/// Every run on the way that shows something new becomes a seed.
Guided follow_path(Workbench& bench, std::span<const Step> steps, std::shared_ptr<const Witness> start,
                   Effort effort, Time deadline = never);

/// Makes a seed of the shortest start of the witness's input that follows the path too, and returns it.
Bytes keep_for_path(Workbench& bench, std::span<const Step> steps, const Witness& witness);

}  // namespace feeler::analysis
