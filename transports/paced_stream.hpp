// Writes one byte at a time, for a UART that drops some of a burst. This is `byte_gap`.
#pragma once

#include "base/clock.hpp"
#include "transports/link.hpp"

namespace feeler {

/// Leaves the line idle for `gap` after each byte. With no gap, it returns `stream` itself.
std::unique_ptr<Stream> paced(Clock& clock, std::unique_ptr<Stream> stream, Duration gap);

/// The same for one write.
void write_paced(Clock& clock, Stream& stream, ByteView bytes, Duration gap);

}  // namespace feeler
