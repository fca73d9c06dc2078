// Which symbol a walk takes next. Choices are among destinations, not among symbols: the ninety
// bytes that stay inside a string together weigh less than the one that ends it.
#pragma once

#include "host/search/guided/walk.hpp"

namespace feeler::guided {

/// Towards what is least known. Nothing if the state accepts no symbol.
std::optional<Symbol> exploring_move(Search& search, const Walk& walk);

/// Towards a valid input.
std::optional<Symbol> closing_move(Search& search, const Walk& walk);

/// A rejected symbol that has not been looked past: parsers often reject "-" and accept "--".
std::optional<Symbol> doubting_move(Search& search, const Walk& walk);

/// A word from the prefix, if one may start here: an end tag or a use must repeat a name.
std::optional<Bytes> echoing_move(Search& search, const Walk& walk);

/// Any one of the names in `text`.
std::optional<Bytes> earlier_word(Search& search, const Input& text);

/// Known keywords, each spaced off from a word that ends the prefix.
Candidates keyword_moves(Search& search, const Input& prefix);

}  // namespace feeler::guided
