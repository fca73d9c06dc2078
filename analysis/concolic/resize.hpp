// Branches settle how a field is read before its value is tested, so no formula can change that: one digit
// never makes 31337, and a digit that was read as 0 to 9 never makes 0xF. This tries the field in other
// shapes.
#pragma once

#include "analysis/concolic/trail.hpp"

namespace feeler::analysis {

/// The condition that is wanted of a decision's subject, which is another formula in each shape.
using GoalOf = std::function<Expr(Expr subject)>;

/// For a goal that is impossible in the run of `input`.
std::optional<Bytes> solve_resized(Workbench& bench, const Bytes& input, const Decision& decision,
                                   const GoalOf& goal_of);

}  // namespace feeler::analysis
