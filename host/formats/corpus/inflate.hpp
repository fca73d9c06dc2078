// gzip files and zlib blocks, with a guard against bombs.
#pragma once

#include "host/formats/corpus/byte_reader.hpp"

namespace feeler {

inline bool looks_like_gzip(ByteView head) { return head.starts_with("\x1f\x8b\x08"); }

/// The content of each gzip member in turn. Reading it throws UsageError, naming `name`, for a bomb.
/// If the data is damaged, what came before is delivered, and then `broken` gets the cause.
ByteReader gunzip(ByteReader& packed, std::string name, std::function<void(const std::string&)> broken);

struct Inflated {
  Bytes content;
  bool has_end = false;  ///< or else the block was cut short, and this is what it holds so far
};

/// Throws BrokenRecord if the block is damaged, or holds more than `limit` bytes.
Inflated inflate_block(ByteView packed, std::size_t limit);

/// Throws UsageError, naming `name`, if data has grown more than any real log does.
void refuse_bomb(std::uint64_t packed, std::uint64_t unpacked, const std::string& name,
                 const std::string& remedy);

}  // namespace feeler
