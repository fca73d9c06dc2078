// What a guided search has learned, as bytes to resume from and as plain values to show.
#pragma once

#include "host/search/guided/search.hpp"

namespace feeler::guided {

/// `studying` are seeds that jobs hold. The dictionary's words after the first `given_words` were
/// heard from the device. Other work in progress is dropped: the search soon comes upon it again.
Bytes save_search(const Search& search, const std::list<Seed>& studying, std::size_t given_words);

/// Fills a new search. If this fails, the search is to be thrown away.
bool restore_search(Search& search, ByteView sealed);

Learned describe(const Search& search);

}  // namespace feeler::guided
