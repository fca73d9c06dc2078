// A job that finds a checksum with no valid sample to go by. Where a parser rejects a frame at its end,
// whatever the last byte is, it tries every known kind of checksum in that place.
#pragma once

#include "host/search/guided/search.hpp"

namespace feeler::guided {

struct ChecksumHunt {
  std::uint32_t attempts = 0;  ///< since one last succeeded
  /// Places that look like a checksum, and that no known kind fits.
  std::uint32_t unsolved = 0;
};

Job<> guess_checksum(Common& common, const Model& model, ChecksumHunt& hunt);

}  // namespace feeler::guided
