// Diagnostic messages to and from one ECU, through a DoIP entity's TCP port.
#pragma once

#include "base/clock.hpp"
#include "transports/doip/message.hpp"
#include "transports/link.hpp"

namespace feeler {

struct DoipSettings {
  std::uint16_t source = 0x0E00;  ///< our logical address
  std::uint16_t target = 0;
  std::uint8_t version = doip::default_version;
  std::optional<std::uint8_t> activation = 0;  ///< its type; nothing for an entity that wants none
  Bytes activation_oem;
  /// For the activation response and for each acknowledgement.
  Duration ack_timeout = 2s;
  std::size_t max_message = 4095;
};

/// Activates routing, or throws LinkError. A task of its own answers alive checks, also while the
/// caller is busy elsewhere.
std::unique_ptr<Channel> open_doip(Clock& clock, std::unique_ptr<Stream> connection,
                                   const DoipSettings& settings);

}  // namespace feeler
