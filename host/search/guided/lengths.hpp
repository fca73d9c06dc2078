// Finds the byte of an input that holds a length, and tries its limits with a payload to match.
#pragma once

#include "host/search/guided/search.hpp"

namespace feeler::guided {

/// Tests the header of a valid input that has not been mutated yet, and notes a length in `member`.
Job<> look_for_length(Common& common, Member& member);

}  // namespace feeler::guided
