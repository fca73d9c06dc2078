// A set of inputs, described by what they have in common.
#pragma once

#include <bitset>

#include "host/core/case.hpp"

namespace feeler {

/// Of the 16 ranges of byte values that share their first hex digit.
using ByteRanges = std::bitset<16>;
ByteRanges ranges_in(ByteView input);

/// Matches inputs of a fitting size that start with `prefix`, end with `suffix`, and hold the bytes of
/// `scattered` in order between the two.
struct InputPattern {
  Input prefix;
  Bytes scattered;
  Bytes suffix;
  std::size_t least_size = 0, most_size = SIZE_MAX;
  /// Unless it is empty, an input must also hold a byte of one of these ranges.
  ByteRanges any_of;

  static InputPattern exactly(const Input& input) { return {input, {}, {}, input.size(), input.size()}; }

  bool matches(ByteView input) const;
  /// Whether it may match an input that starts with `start` and ends with `end`.
  bool may_match(ByteView start, ByteView end) const;
  bool has_bytes() const { return !prefix.empty() || !scattered.empty() || !suffix.empty(); }

  /// A pattern that also matches `input`, and is as narrow as can be found.
  InputPattern widened(const Input& input) const;
  InputPattern of_any_greater_size() const { return {prefix, scattered, suffix, least_size}; }

  /// Such as `starts with "NAME ", ends with "\n", 15 bytes or more`.
  std::string describe() const;

  bool operator==(const InputPattern&) const = default;
};

}  // namespace feeler
