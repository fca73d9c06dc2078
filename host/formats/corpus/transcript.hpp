// A console transcript: what a terminal program has logged. Each line that was typed is one input.
#pragma once

#include "host/formats/corpus/lines.hpp"

namespace feeler {

/// Whether the start of a file shows lines that were typed. In hex text, "# " starts a comment and is no
/// prompt.
bool looks_like_transcript(ByteView head, const LogAddresses& board, bool is_mostly_hex);

/// `stream` and `file` must outlive the result.
std::unique_ptr<EntrySource> open_transcript(ByteReader& stream, LogFile& file);

}  // namespace feeler
