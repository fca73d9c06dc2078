// Tells a file's format from its first bytes. Its name only breaks a tie between hex text and raw.
#pragma once

#include "base/files.hpp"

namespace feeler {

enum class CorpusFormat { raw, hex, candump, asc, blf, trc, pcap, can_table, python_can, uart, transcript };

struct Detection {
  CorpusFormat format = CorpusFormat::raw;
  bool could_be_hex = false;  ///< though it is taken as raw
  /// Set for a log that feeler cannot read, which must not pass for one raw input.
  std::string_view unreadable, remedy;
};

/// `extension` is in lower case, such as ".hex".
Detection detect_format(ByteView head, std::string_view extension);

}  // namespace feeler
