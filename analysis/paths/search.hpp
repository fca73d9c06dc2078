// A beam search for rare paths. Each round adds one branch on the input's bytes, and goes on only from paths
// for which it has found an input. So a contradiction costs one candidate, and not all that would follow it.
#pragma once

#include "analysis/paths/candidates.hpp"

namespace feeler::analysis {

/// Every path that was not extended: those that are whole, those for which no input was found, and those for
/// which a round had no room. `width` paths go on from each round.
std::vector<Candidate> search_paths(Workbench& bench, Candidates& candidates, std::size_t width,
                                    Time deadline);

}  // namespace feeler::analysis
