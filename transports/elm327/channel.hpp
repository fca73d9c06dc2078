// Messages to and from one ECU through an ELM327 adapter, on CAN or on a K-line.
//
// The adapter hears the bus only for a second after each request or reply, so a later reply is
// lost. Nothing is written to its EEPROM.
#pragma once

#include "base/clock.hpp"
#include "transports/can/frame.hpp"
#include "transports/kline/connection.hpp"
#include "transports/kline/frame.hpp"
#include "transports/link.hpp"

namespace feeler {

struct Elm327CanSettings {
  CanId tx{0x7E0}, rx{0x7E8};  ///< of one width
  unsigned bitrate = 500'000;  ///< or 250,000
  unsigned baud = 38400;       ///< of the adapter's serial line
};

struct Elm327KlineSettings {
  kline::Addresses addresses;
  kline::Init init = kline::Init::fast;      ///< or slow
  std::optional<std::uint8_t> init_address;  ///< sent at 5 baud, where that is not the target
};

/// Both set the adapter up, or throw LinkError.
std::unique_ptr<Channel> open_elm327(Clock& clock, std::unique_ptr<Stream> port,
                                     const Elm327CanSettings& settings);
std::unique_ptr<Channel> open_elm327(Clock& clock, std::unique_ptr<Stream> port,
                                     const Elm327KlineSettings& settings);

}  // namespace feeler
