// Remembers which inputs have run lately, so that the device's time is not spent on them again.
#pragma once

#include <vector>

#include "host/search/guided/observation.hpp"

namespace feeler::guided {

/// A cache of hashes, in which a new input pushes out the one that had its place.
class RecentInputs {
 public:
  bool contains(SetupId setup, ByteView input) const {
    const std::uint64_t hash = stable_hash(input, setup);
    return tags_[hash % places] == tag_of(hash);
  }
  /// False if it was there.
  bool insert(SetupId setup, ByteView input) {
    const std::uint64_t hash = stable_hash(input, setup);
    return std::exchange(tags_[hash % places], tag_of(hash)) != tag_of(hash);
  }

 private:
  static constexpr std::size_t places = 1 << 20;
  static std::uint16_t tag_of(std::uint64_t hash) { return hash >> 48 | 1; }

  std::vector<std::uint16_t> tags_ = std::vector<std::uint16_t>(places);
};

}  // namespace feeler::guided
