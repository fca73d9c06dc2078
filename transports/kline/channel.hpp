// Messages to and from one ECU on a K-line (ISO 14230), through a plain level-shifting cable.
#pragma once

#include "base/clock.hpp"
#include "transports/kline/connection.hpp"
#include "transports/kline/frame.hpp"
#include "transports/link.hpp"

namespace feeler {

struct KlineSettings {
  kline::Addresses addresses;
  kline::Init init = kline::Init::fast;
  std::optional<std::uint8_t> init_address;  ///< sent at 5 baud, where that is not the target
  unsigned baud = 10400;                     ///< what the port is set to
  bool echo = true;                          ///< the cable returns what we send, as one wire does
  /// Make the wake-up pulse with a slow byte even if the port takes a break, which some only imitate.
  bool pulse_by_byte = false;
  /// Clear RTS, as most cables need in order to receive. If nothing echoes then, assert it.
  bool sets_rts = true;

  Duration p3_min = 55ms;  ///< silence before a request
  Duration p3_max = 5s;    ///< the silence after which the ECU needs a new wake-up
  Duration p4 = 5ms;       ///< between a request's bytes
  /// Added to every wait for a byte, for the delays of USB and of the host.
  Duration latency = 100ms;
};

class KlineChannel : public Channel {
 public:
  /// Turns to the ECU at another address, and returns whether that woke. With no wake-up, it is taken to.
  virtual bool call(std::uint8_t address, kline::Init init) = 0;
  /// Changes only the address in requests.
  virtual void set_target(std::uint8_t target) = 0;
};

/// send() wakes the ECU first whenever it may have stopped listening. If it does not wake, the
/// request goes out all the same, so that a dead ECU shows as silence and not as a link fault.
std::unique_ptr<KlineChannel> open_kline(Clock& clock, std::unique_ptr<Stream> port,
                                         const KlineSettings& settings);

}  // namespace feeler
