// A field's length is settled by a loop before its value is tested, so no formula can change it:
// one digit never makes 31337. This tries the field at other lengths.
#pragma once

#include "analysis/concolic/trail.hpp"

namespace feeler::analysis {

/// For a turn of a branch that is impossible in the run of `input`.
std::optional<Bytes> solve_resized(Workbench& bench, const Bytes& input, const Decision& decision,
                                   const Turn& turn);

}  // namespace feeler::analysis
