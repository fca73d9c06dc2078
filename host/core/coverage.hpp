// Which of a firmware's code a corpus reaches.
#pragma once

#include <vector>

#include "host/core/code_place.hpp"

namespace feeler {

struct Reached {
  std::uint64_t count = 0, of = 0;
};

struct FunctionCoverage {
  std::uint32_t address = 0;
  CodePlace place;
  Reached blocks;
};

/// A branch that was reached, and never went one of its ways.
struct UntakenBranch {
  std::uint32_t address = 0;  ///< of the block that it never went to
  CodePlace place, target;
  std::uint64_t blocks_behind = 0;  ///< unreached ones, also in the functions that they call
};

struct Coverage {
  std::string firmware;  ///< its identity
  std::uint64_t inputs = 0;
  Reached lines;
  std::vector<FunctionCoverage> functions;
  std::vector<UntakenBranch> branches;  ///< those with most behind them first

  Reached entered() const {
    Reached sum{0, functions.size()};
    for (const FunctionCoverage& function : functions) sum.count += function.blocks.count != 0 ? 1 : 0;
    return sum;
  }
  Reached blocks() const {
    Reached sum;
    for (const FunctionCoverage& function : functions)
      sum = {sum.count + function.blocks.count, sum.of + function.blocks.of};
    return sum;
  }
};

}  // namespace feeler
