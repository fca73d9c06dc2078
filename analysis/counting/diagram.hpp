// Exact model counts by binary decision diagram. Comparisons, ranges, masks and sums of any width
// give small diagrams; products of two unknowns do not.
#pragma once

#include <optional>

#include "analysis/solver/formulas.hpp"

namespace feeler::analysis {

/// Byte n of the k-th unknown number is variable n * most_unknowns + k. The diagram then has bits of
/// one weight side by side, which keeps `x < y` small.
inline constexpr unsigned most_unknowns = 64;

/// The share of all assignments that satisfy the condition, or nothing if the diagram grows too large.
std::optional<double> count_by_diagram(Formulas& formulas, Expr condition);

}  // namespace feeler::analysis
