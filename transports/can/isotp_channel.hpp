// ISO-TP with its timers and flow control: messages to and from one peer on a CAN bus.
#pragma once

#include "base/clock.hpp"
#include "transports/can/bus.hpp"
#include "transports/can/isotp.hpp"

namespace feeler {

struct IsoTpSettings {
  CanId tx, rx;
  isotp::Format format;
  std::optional<std::uint8_t> rx_address;
  bool fd = false;
  bool bit_rate_switch = false;

  /// What our flow control asks of the peer.
  std::uint8_t block_size = 0;
  Duration st_min{};
  /// The least time between our own frames, for a peer that asks for less than it needs.
  Duration frame_gap{};
  /// For room to send, for flow control and for each consecutive frame (N_As, N_Bs and N_Cr).
  Duration frame_timeout = 1s;
  /// Wait frames in a row that the peer may send.
  unsigned max_waits = 32;
  std::size_t max_message = isotp::max_short_message;  ///< to send
};

/// A message that has begun by receive()'s deadline is awaited to its end. A bus that stays off is
/// a LinkError, so that its silence is never taken for the device's.
std::unique_ptr<Channel> open_isotp(Clock& clock, std::unique_ptr<CanBus> bus, const IsoTpSettings& settings);

}  // namespace feeler
