// The algorithm of the paper "Fuzzing with Fast Failure Feedback": add a random symbol,
// keep it unless the input is incorrect, and backtrack when none is left.
//
// It asks about one input at a time, and each attempt starts afresh, so it is also the baseline
// that the other strategies are measured against. It ends only if no first symbol is accepted.
#pragma once

#include "host/search/strategy.hpp"

namespace feeler {

std::unique_ptr<Strategy> make_classic(const SearchOptions& options);

}  // namespace feeler
