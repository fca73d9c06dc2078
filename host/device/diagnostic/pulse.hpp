// What a cyclic frame's stop says about an ECU.
#pragma once

#include "host/core/finding.hpp"
#include "transports/injection/player.hpp"

namespace feeler {

inline std::optional<Fault> fault_of_pulse(injection::Pulse pulse) {
  if (pulse == injection::Pulse::steady) return std::nullopt;
  return Fault{.cause = pulse == injection::Pulse::paused ? Fault::Cause::reboot : Fault::Cause::silence};
}

}  // namespace feeler
