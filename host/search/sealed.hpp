// Saved search state that is restored only whole, and only into the search that it came from.
#pragma once

#include "host/search/strategy.hpp"

namespace feeler {

/// Appends a check of the state, of `kind` (a name and a version), and of the options that decide
/// which inputs exist.
Bytes seal(ByteView state, std::string_view kind, const SearchOptions& options);

/// The state, or nothing if any of those differs.
std::optional<Bytes> unseal(ByteView sealed, std::string_view kind, const SearchOptions& options);

}  // namespace feeler
