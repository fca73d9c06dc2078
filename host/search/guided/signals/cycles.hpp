// The signals that come from a cycle counter. On a CPU with no cache, a count is close to a hash of
// the path that an input took.
#pragma once

#include <algorithm>

#include "host/search/guided/signals/verdicts.hpp"
#include "host/search/guided/tuning.hpp"

namespace feeler::guided {

inline std::uint64_t rough_cycles_key(const Execution& run) {
  const unsigned bits = std::min<unsigned>(run.precision, tuning::rough_cycle_bits);
  return run.cycles ? mix(mix(3, verdict_key(run)), leading_bits(*run.cycles, bits)) : no_key;
}

/// Short inputs share few counts, so their size helps to tell their paths apart.
inline std::uint64_t cycles_key(const Execution& run) {
  const std::size_t size = run.size <= tuning::sized_cycles ? leading_bits(run.size, 3) : SIZE_MAX;
  return run.cycles ? mix(mix(size, verdict_key(run)), leading_bits(*run.cycles, run.precision)) : no_key;
}

}  // namespace feeler::guided
