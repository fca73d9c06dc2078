// The signals that come from what verdicts show of the parser's structure.
#pragma once

#include "host/search/guided/observation.hpp"

namespace feeler::guided {

inline std::uint64_t state_key(const StatePath& path) { return mix(1, path[0]); }
inline std::uint64_t state_pair_key(const StatePath& path) { return mix(mix(2, path[0]), path[1]); }
inline std::uint64_t state_triple_key(const StatePath& path) { return mix(state_pair_key(path), path[2]); }

inline std::uint64_t sweep_key(const Sweep& sweep) {
  return fingerprint(FingerprintOf::valid_marks, sweep.marks, mix(sweep.setup, 0));
}
inline std::uint64_t sweep_in_context_key(const Sweep& sweep) {
  return mix(sweep.class_before, sweep_key(sweep));
}

template <Event::Kind... kinds>
std::uint64_t event_key(const Event& event) {
  return ((event.kind == kinds) || ...) ? mix(event.id, event.kind) : no_key;
}

}  // namespace feeler::guided
