// Makes one input smaller and plainer while it still causes a fault, so that duplicates look alike.
#pragma once

#include <functional>

#include "host/core/case.hpp"

namespace feeler {

struct Minimiser {
  /// Whether the fault still comes with this input.
  std::function<bool(const Input&)> holds;
  std::function<bool()> has_budget;

  void shorten(Input& input) const;
  /// Overwrites the bytes whose value does not matter.
  void simplify(Input& input) const;
  /// For a fault that has no address, and so is known only by its input: also drops any few adjacent
  /// bytes, such as an optional argument with its separator, and tries every plain value for each argument.
  void normalise(Input& input) const;
};

}  // namespace feeler
