// The default strategy. It learns the parser from its verdicts, finishes what it starts, and
// mutates what it has finished. docs/search.md describes it.
#pragma once

#include "host/search/strategy.hpp"

namespace feeler {

std::unique_ptr<Strategy> make_guided(const SearchOptions& options);

}  // namespace feeler
