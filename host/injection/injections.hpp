// The injections that a board file allows: their guard, and their maker.
#pragma once

#include "host/device/guard/allow_list.hpp"
#include "host/injection/makers.hpp"

namespace feeler {

struct Injections {
  IsoTpSettings can{};
  std::optional<AllowList> isotp_faults{};  ///< with the requests that may be sent
  std::optional<injection::RawFrames> raw_frames{};
  std::optional<DoipSettings> doip_faults{};
  DenyList denied{};

  bool any() const { return isotp_faults || raw_frames || doip_faults; }
  bool allows(ByteView input) const;
  /// Needs any().
  Input make(std::uint64_t seed) const;
};

}  // namespace feeler
