// The words in a firmware image, for --words-from.
#pragma once

#include <vector>

#include "base/files.hpp"

namespace feeler {

/// The runs of bytes that an image puts into memory: an ELF file's loaded data (or its code, if it has
/// no read-only data), the records of Intel HEX or S-record text, or else the file as it is.
/// `origin` starts the messages. Throws UsageError.
std::vector<Bytes> image_contents(ByteView file, const std::string& origin);

/// Strings and the words in them, those most like a keyword first. At most a few thousand.
std::vector<Bytes> words_in(const std::vector<Bytes>& contents);

std::vector<Bytes> read_image_words(const Path& path);

}  // namespace feeler
