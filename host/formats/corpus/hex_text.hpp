// Hex text: one input a line.
#pragma once

#include "host/formats/corpus/lines.hpp"

namespace feeler {

/// How much a line is like hex text.
enum class HexLikeness {
  comment,
  other,
  damaged,  ///< mostly hex bytes
  word,     ///< one run of hex digits, which might as well be a number
  bytes,    ///< hex bytes that are set apart or marked with "0x"
};
HexLikeness hex_likeness(std::string_view line);

/// `stream` and `file` must outlive the result.
std::unique_ptr<EntrySource> open_hex_text(ByteReader& stream, LogFile& file);

}  // namespace feeler
