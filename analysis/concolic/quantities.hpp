// What in an input can be made larger or smaller as a whole: a number that is spelled out, a part that a loop
// reads again and again, a field that says how often a loop turns, and the number of turns itself.
#pragma once

#include "analysis/concolic/workbench.hpp"

namespace feeler::analysis {

struct Quantity {
  std::uint64_t key;     ///< tells it from other kinds of quantity, in any input
  std::size_t position;  ///< of its first byte
  /// The input with the quantity larger by this much, if there is one.
  std::function<std::optional<Bytes>(long double)> changed_by;
  bool has_fractions = false;
};

/// `run` is that of `input`, with its decisions. Both must outlive the result.
std::vector<Quantity> quantities_of(Workbench& bench, const Bytes& input, const Run& run);

}  // namespace feeler::analysis
