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
  /// For a fault that has no address, and so is known only by its input: also drops any adjacent bytes,
  /// such as an optional argument or a harmless statement, and tries every plain value for each argument.
  void normalise(Input& input) const;

 private:
  /// Tries the values that come before the byte's own. False if none holds.
  bool set_first_that_holds(Input& input, std::size_t at, ByteView values) const;
  /// Tries the input without each run of these sizes, longest first.
  void drop_runs(Input& input, std::size_t longest, std::size_t shortest) const;
};

}  // namespace feeler
