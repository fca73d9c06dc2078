#include "host/core/fingerprint.hpp"

#include <algorithm>
#include <array>

namespace feeler {

Mark mark_of(Outcome outcome, std::optional<std::uint16_t> detail) {
  constexpr std::array by_kind{Outcome::incorrect, Outcome::incomplete,   Outcome::complete,
                               Outcome::blocked,   Outcome::wrong_length, Outcome::unknown};
  constexpr unsigned detail_values = 8191;
  const auto kind = static_cast<Mark>(std::ranges::find(by_kind, outcome) - by_kind.begin());
  return detail && is_verdict(outcome) ? kind | (*detail % detail_values + 1) << 3 : kind;
}

std::uint64_t fingerprint(FingerprintOf variant, std::span<const Mark> marks, std::uint64_t seed) {
  for (std::size_t i = 0; i < marks.size(); ++i) {
    if (variant == FingerprintOf::all_marks) seed = mix(seed, marks[i]);
    if (variant == FingerprintOf::valid_marks && is_complete(marks[i])) seed = mix(seed, i << 16 | marks[i]);
    if (variant == FingerprintOf::mark_counts) seed += mix(1, static_cast<unsigned>(kind_of(marks[i])));
  }
  return seed;
}

}  // namespace feeler
