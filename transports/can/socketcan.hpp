// CAN through one of Linux's network interfaces.
#pragma once

#include "base/real_clock.hpp"
#include "transports/can/bus.hpp"

namespace feeler {

/// Receives only frames with the id `wanted`, if there is one. The interface must be up; its bit rate is set
/// with `ip`.
std::unique_ptr<CanBus> open_socketcan(RealClock& clock, const std::string& interface,
                                       std::optional<CanId> wanted, bool fd);

}  // namespace feeler
