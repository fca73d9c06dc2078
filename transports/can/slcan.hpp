// CAN through a serial adapter that speaks slcan (Lawicel), with CANable's commands for CAN FD.
#pragma once

#include <vector>

#include "base/clock.hpp"
#include "transports/can/bus.hpp"

namespace feeler {

/// A frame as a line, without its CR.
std::string to_slcan(const CanFrame& frame);
/// Takes digits in either case, and a time stamp after the data.
std::optional<CanFrame> from_slcan(std::string_view line);

/// The bit rates that an adapter can be told, in bit/s.
std::vector<unsigned> slcan_bitrates();
std::vector<unsigned> slcan_data_bitrates();

struct SlcanSettings {
  std::optional<unsigned> bitrate;  ///< without one, the adapter keeps its own
  std::optional<unsigned> data_bitrate;
  Duration open_delay{};  ///< for adapters that reboot when their port is opened
};

/// Puts the adapter on the bus, and takes it off again at the end. It need not acknowledge anything.
std::unique_ptr<CanBus> open_slcan(Clock& clock, std::unique_ptr<Stream> port, const SlcanSettings& settings);

}  // namespace feeler
