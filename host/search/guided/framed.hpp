// Puts a checksum and a length field between a search and the device.
//
// The search sees only bodies. Each of its queries goes out twice: bare, which is cheap and lets the
// device reject a bad header; then, for what is left, as whole frames. With no framing declared,
// queries pass through unchanged until the seeds or the valid inputs reveal one.
#pragma once

#include <functional>

#include "host/search/strategy.hpp"

namespace feeler::guided {

using SearchMaker = std::function<std::unique_ptr<Strategy>(const SearchOptions&)>;

std::unique_ptr<Strategy> make_framed(const SearchOptions& options, SearchMaker make_search);

}  // namespace feeler::guided
