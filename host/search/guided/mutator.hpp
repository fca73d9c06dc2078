// Jobs that change valid inputs. A sweep in the middle of one yields dozens of valid inputs for one
// request, and the set of symbols that keep it valid is a signature of that place.
#pragma once

#include "host/search/guided/search.hpp"

namespace feeler::guided {

/// Sweeps around what was new in a fresh entry.
Job<> vary(Search& search);

/// Splices, inserts or deletes, and sweeps the seam to repair the result. With no valid input to
/// start from, it mutates prefixes.
Job<> mutate(Search& search);

}  // namespace feeler::guided
