// Finishes a prefix by the cheapest known way.
#pragma once

#include "host/search/guided/walk.hpp"

namespace feeler::guided {

/// Extends the walk until it is valid, in at most `effort` rounds, and then calls Walk::finish().
/// `hint` finished an earlier part of the prefix, so it may well close what is still open of that.
Job<bool> close(Search& search, Walk& walk, const Bytes& hint, unsigned effort);

}  // namespace feeler::guided
