// The signals that come from one execution's verdict, and from how far the parser read.
#pragma once

#include "host/core/counter.hpp"
#include "host/search/guided/observation.hpp"

namespace feeler::guided {

/// Details are folded, so that those which only echo the input soon stop being new.
inline std::uint64_t folded(Mark mark) {
  constexpr unsigned most_details = 251;
  return mix(static_cast<unsigned>(kind_of(mark)), (mark >> 3) % most_details);
}

inline std::uint64_t verdict_key(const Execution& run) { return mix(mix(5, run.setup), folded(run.mark)); }

inline std::uint64_t verdict_and_reach_key(const Execution& run) {
  constexpr unsigned offset_bits = 4, size_bits = 3;
  return mix(verdict_key(run),
             run.offset ? ~leading_bits(*run.offset, offset_bits) : leading_bits(run.size, size_bits));
}

/// The first byte of a frame is mostly its command, and commands with the same syntax run different code.
inline std::uint64_t command_key(const Execution& run) {
  return is_complete(run.mark) ? mix(mix(6, run.setup), run.first_byte) : no_key;
}

}  // namespace feeler::guided
