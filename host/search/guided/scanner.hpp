// A job that sweeps bytes of an input, to find the values that the parser singles out there: by
// their verdict, or by the cycles that they take.
#pragma once

#include "host/search/guided/search.hpp"

namespace feeler::guided {

/// A member's first scan sweeps all of its free bytes at once, and later ones a byte each. Each goes on
/// from a single value that is new, which spells out a magic value or a keyword.
Job<> scan(Common& common);

}  // namespace feeler::guided
