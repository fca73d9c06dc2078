// Text files as people save them.
#pragma once

#include <bit>

#include "base/files.hpp"

namespace feeler {

/// The byte order of UTF-16 text, going by its first four bytes. Nothing for any other text.
std::optional<std::endian> utf16_order_of(ByteView head);
std::string from_utf16(ByteView content, std::endian order);

/// UTF-8 with \n line ends, from UTF-8 or UTF-16 with or without a byte-order mark, and with any
/// kind of line end. Other bytes pass through unchanged.
std::string normalise_text(ByteView content);

inline std::string read_text_file(const Path& path) { return normalise_text(read_file(path)); }

}  // namespace feeler
