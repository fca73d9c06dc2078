// Runs one board's finding on another, to tell a firmware bug from a faulty board.
#pragma once

#include "host/device/device.hpp"

namespace feeler {

/// Whether this device, which has nothing outstanding, shows the fault too. Nothing if it cannot run
/// the inputs, or fails without them. Throws LinkError if it is lost.
std::optional<bool> second_opinion(Device& device, const Finding& finding);

}  // namespace feeler
