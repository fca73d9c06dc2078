// The messages in a logic analyser's UART export. The export has only bytes, so text is parted at its
// line ends, and anything else at its pauses.
#pragma once

#include "host/formats/corpus/lines.hpp"

namespace feeler {

/// `stream` and `file` must outlive the result.
std::unique_ptr<EntrySource> open_uart_export(ByteReader& stream, LogFile& file);

}  // namespace feeler
