// The settings of serial ports, for every scheme that runs over one.
#pragma once

#include "host/board/draft.hpp"
#include "transports/serial.hpp"

namespace feeler {

/// Reads baud, format, flow_control, dtr, rts and byte_gap.
SerialSettings read_serial_settings(const Settings& link, unsigned default_baud = 115200);

/// Opens the draft's address as a serial port.
std::function<std::unique_ptr<Stream>()> read_serial_port(BoardDraft& draft, unsigned default_baud = 115200);

}  // namespace feeler
