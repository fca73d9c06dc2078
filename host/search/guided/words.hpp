// A job that finds keywords whose first bytes give no sign of them. It tries many words in one
// place; the few that the parser treats unlike the rest, and unlike their own misspellings, are keywords.
#pragma once

#include "host/search/guided/search.hpp"

namespace feeler::guided {

/// Tries the next words in the most promising place: the dictionary's, then common ones, then made-up ones.
Job<> guess_words(Search& search);

/// Learns a keyword that the parser has shown to be special at this site, and finishes an input with it.
Job<> adopt_keyword(Search& search, const Site& site, const Bytes& word);

/// Lower-case words that programmers use, most frequent first.
const std::vector<ByteView>& common_words();

}  // namespace feeler::guided
