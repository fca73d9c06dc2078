// Runs a corpus on a device, in the same way each time, and goes on after each crash or hang.
#pragma once

#include "host/device/device.hpp"

namespace feeler {

struct PassCounts {
  std::uint64_t run = 0, faults = 0, left_out = 0;
};

/// Starts from a reset. Throws LinkError if the link breaks, since a breakpoint's hit may then have been
/// lost.
PassCounts run_corpus(Device& device, const std::vector<Case>& corpus,
                      const std::function<bool()>& should_stop);

}  // namespace feeler
