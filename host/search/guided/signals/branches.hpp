// The signals that come from the values that a parser singles out in one byte. They do not depend on
// the rest of the input, as a count of cycles does.
#pragma once

#include "host/search/guided/signals/verdicts.hpp"

namespace feeler::guided {

inline std::uint64_t branch_key(const Branch& branch) {
  return mix(mix(4, branch.symbols), folded(branch.mark));
}

/// A keyword may hold a letter twice.
inline std::uint64_t branch_in_word_key(const Branch& branch) {
  return branch.is_single ? mix(branch_key(branch), branch.byte_before) : no_key;
}

}  // namespace feeler::guided
