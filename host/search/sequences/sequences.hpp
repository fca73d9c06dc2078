// The search for a target that has state. It learns the protocol's states, mutates sequences of messages, and
// gives the search for single messages a share of the time, at the start and in the states that it finds.
#pragma once

#include <functional>

#include "host/search/strategy.hpp"

namespace feeler {

using StrategyMaker = std::function<std::unique_ptr<Strategy>(const SearchOptions&)>;

/// `general` searches single messages from the start. `make_search` makes such a search for a later state.
std::unique_ptr<Strategy> make_sequences(const SearchOptions& options, std::unique_ptr<Strategy> general,
                                         StrategyMaker make_search);

}  // namespace feeler
