// How a query's candidates were made, so that a device with the shim's assist can make them itself.
#pragma once

#include "host/core/framing.hpp"
#include "host/core/query.hpp"

namespace feeler {

/// The settings of the mutator in firmware-shim/include/feeler/mutate.h.
struct Mutation {
  static constexpr std::uint32_t seeds = 1 << 24;
  static constexpr std::size_t longest_donor = 255, longest_mutant = 0x2000, furthest_length = 254;

  std::uint32_t seed = 0;
  std::size_t fixed = 0;     ///< leading bytes that stay as they are
  std::size_t capacity = 0;  ///< the longest mutant
  unsigned depth = 0;        ///< up to two to this power of changes are stacked
  bool text = false;
  std::optional<std::uint8_t> length_at;  ///< the low byte of a proven length field
  Bytes donor;
  unsigned extra = 0;  ///< more changes, for all but every eighth mutant

  /// `depth`, `text` and `extra`, as the mutator takes them.
  std::uint8_t style() const;

  /// Needs fixed <= base.size() <= capacity <= longest_mutant.
  Input apply(ByteView base, std::uint8_t number) const;
};

struct Recipe {
  Input head;
  Bytes tail;
  /// With one, each part is a byte that numbers a mutant of `head`, and there is no tail.
  std::optional<Mutation> mutation;
  Framing framing;
  /// With one, each part is a byte that takes the place of every marker in `head`, and there is no tail.
  std::optional<char> marker;

  Input build(const Bytes& part) const;
};

/// The query whose inputs the recipe builds from these parts.
Query query_from(Recipe recipe, std::vector<Bytes> parts);

/// The query for these inputs, with their common start and end as its prefix and tail.
Query query_from(std::vector<Input> inputs);

}  // namespace feeler
