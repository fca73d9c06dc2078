// Bounded exhaustive testing: every valid input of up to max_len bytes, each kept once.
//
// It sweeps the alphabet after every prefix that is not incorrect, and ends when none is left. It
// takes no notice of offsets, since an early one would hide valid inputs, nor of seeds, since it
// visits everything anyway. An input that faults or is refused is not extended.
#pragma once

#include "host/search/strategy.hpp"

namespace feeler {

std::unique_ptr<Strategy> make_exhaustive(const SearchOptions& options);

}  // namespace feeler
