// Tells a file's format from its first bytes. Its name only breaks a tie between hex text and raw.
#pragma once

#include "base/files.hpp"

namespace feeler {

enum class CorpusFormat { raw, hex, candump, asc, blf, trc, pcap };

/// How much of a file detection looks at.
inline constexpr std::size_t detection_bytes = 64 << 10;

struct Detection {
  CorpusFormat format = CorpusFormat::raw;
  bool could_be_hex = false;  ///< though it is taken as raw
};

/// `extension` is in lower case, such as ".hex".
Detection detect_format(ByteView head, std::string_view extension);

}  // namespace feeler
