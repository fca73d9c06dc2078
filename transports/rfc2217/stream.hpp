// A serial port on a terminal server (RFC 2217), with its baud rate, DTR, RTS and break.
#pragma once

#include "transports/serial.hpp"

namespace feeler {

/// Sets the far port up, or throws LinkError. What the server says before that, such as a banner,
/// is dropped. Later changes are not awaited, since servers do not acknowledge them all.
std::unique_ptr<Stream> open_rfc2217(Clock& clock, std::unique_ptr<Stream> connection,
                                     const SerialSettings& settings);

}  // namespace feeler
