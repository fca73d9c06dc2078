// One file that the user named: tells its format, and opens the reader for it.
#pragma once

#include "host/formats/corpus/byte_reader.hpp"
#include "host/formats/corpus/corpus.hpp"

namespace feeler {

/// `path` names the stream's file. `options` must outlive the result.
std::unique_ptr<EntrySource> open_file(const Path& path, ByteReader stream, const CorpusOptions& options);

}  // namespace feeler
