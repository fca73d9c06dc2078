// The search for an ECU. Its replies say little about a prefix, but the standard says where a
// request keeps its sub-function and identifier, so those are mapped one by one first. What they
// yield seeds a general strategy, which then gets half of the device's time, and all of it once the
// identifiers are done.
#pragma once

#include "host/search/strategy.hpp"

namespace feeler {

/// `options.device.diagnostics` must be set.
std::unique_ptr<Strategy> make_survey(const SearchOptions& options, std::unique_ptr<Strategy> general);

}  // namespace feeler
