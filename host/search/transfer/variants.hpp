// The ways in which a transfer is varied. Each changes one thing, and keeps the steps around it valid.
#pragma once

#include "base/random.hpp"
#include "host/search/transfer/transfer.hpp"

namespace feeler::transfer {

/// Stored by number. Two faults from the same change, other than `other`, are most likely the same bug.
enum class Change : std::uint8_t {
  other,
  long_block,
  short_block,
  beyond_size,
  counter,
  address,
  size,
  format
};

struct Variant {
  Change change = Change::other;
  Setup setup;
  Sequence steps;  ///< the changed request, and then those that carry the transfer on
};

/// `start` is one that the ECU accepts, and `longest` the longest request that may be sent. The first is the
/// transfer unchanged. Those that share a set-up are neighbours, since a refusal leaves it in effect.
std::vector<Variant> listed_variants(const Transfer& transfer, const Bytes& start, std::size_t longest);

/// The same transfer, with other fields in its start.
Variant variant_with(const Transfer& transfer, Change change, const Bytes& start);

Variant random_variant(const Transfer& transfer, const Bytes& start, std::size_t longest, Random& random);

}  // namespace feeler::transfer
