// Bytes from a file, a pipe or a decompressor, with a look ahead.
#pragma once

#include <functional>
#include <memory>

#include "base/files.hpp"

namespace feeler {

class ByteReader {
 public:
  /// Stores up to `size` bytes, and returns how many: 0 only at the end.
  using Fill = std::function<std::size_t(char* to, std::size_t size)>;

  explicit ByteReader(Fill fill) : fill_(std::move(fill)) {}
  static ByteReader of_file(const Path& path);
  /// `content` must outlive the stream.
  static ByteReader of_bytes(ByteView content);

  /// The next `size` bytes, or all that are left. A view lasts until the next peek() or take().
  ByteView peek(std::size_t size);
  ByteView take(std::size_t size);
  std::uint64_t taken() const { return taken_; }

 private:
  Fill fill_;
  Bytes buffer_;
  std::size_t start_ = 0;
  std::uint64_t taken_ = 0;
  bool ended_ = false;
};

/// A record that cannot be read. The reader of the whole file adds the place.
struct BrokenRecord {
  std::string cause;
};

}  // namespace feeler
