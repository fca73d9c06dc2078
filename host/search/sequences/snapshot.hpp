// Saves and restores the sequence search.
#pragma once

#include "host/search/sequences/search.hpp"

namespace feeler::sequences {

/// `general` is the saved state of the search for single messages.
Bytes save_search(const Search& search, Bytes general);

/// Fills a search that has asked nothing yet, and returns `general`. Nothing, and nothing changed, if the
/// bytes are not its own.
std::optional<Bytes> restore_search(Search& search, ByteView bytes);

}  // namespace feeler::sequences
