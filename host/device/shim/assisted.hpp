// Restates a query for a shim with the assist, which mutates, frames and filters by itself. No I/O.
#pragma once

#include "host/core/query.hpp"

namespace feeler::shim {

struct AssistedQuery {
  /// Has one candidate for each of the original's, and runs the same inputs once the assist has built them.
  Query query;
  /// Goes before each request's list, with the list's kind in its first byte. Empty if the assist has no
  /// part.
  Bytes header;
};

/// Leaves to the host whatever does not fit the shim's slots or its buffer.
AssistedQuery assisted(const Query& query, std::size_t slot_size, std::size_t max_input);

}  // namespace feeler::shim
