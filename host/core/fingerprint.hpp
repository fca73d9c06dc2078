// Fingerprints: what a sweep's results say about the parser's state, as one number.
#pragma once

#include <span>

#include "host/core/query.hpp"

namespace feeler {

/// What a result means for a fingerprint. `barred` is a fault, or an input that was not run.
enum class MarkKind : std::uint8_t { rejected, open, complete, blocked, wrong_length, unknown, barred };

/// A MarkKind in the low three bits, and a hash of the device's detail above them.
using Mark = std::uint16_t;

Mark mark_of(Outcome outcome, std::optional<std::uint16_t> detail = {});
constexpr MarkKind kind_of(Mark mark) { return static_cast<MarkKind>(mark & 7); }
constexpr bool is_complete(Mark mark) { return kind_of(mark) == MarkKind::complete; }
/// Whether the input is worth extending.
constexpr bool is_accepted(Mark mark) {
  return kind_of(mark) != MarkKind::rejected && kind_of(mark) != MarkKind::blocked &&
         kind_of(mark) != MarkKind::barred;
}

/// Combines two hashes. Campaigns store its results, so it must not change.
constexpr std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  const std::uint64_t z = (a ^ a >> 29) * 0xbf58476d1ce4e5b9 + b + 0x9e3779b97f4a7c15;
  return (z ^ z >> 32) * 0x94d049bb133111eb;
}

enum class FingerprintOf : std::uint8_t {
  all_marks,    ///< a state: the verdict and detail of each symbol that may follow a prefix
  valid_marks,  ///< a place within an input: the symbols that keep it valid
  mark_counts,  ///< a state's shape: how many symbols got each verdict
};

/// `marks` has one entry for each symbol of the sweep.
std::uint64_t fingerprint(FingerprintOf variant, std::span<const Mark> marks, std::uint64_t seed = 0);

}  // namespace feeler
