#include "host/formats/corpus/byte_reader.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>
#include <cstring>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "host/formats/corpus/corpus.hpp"

namespace feeler {
namespace {

constexpr std::size_t block_bytes = 64 << 10;

[[noreturn]] void fail(const Path& path, int code = errno) {
  throw UsageError(fmt::format("cannot read {}: {}", printable_name(path.native()), std::strerror(code)),
                   "check the path and its permissions");
}

}  // namespace

ByteReader ByteReader::of_file(const Path& path) {
  const auto file = std::make_shared<Descriptor>(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!*file) fail(path);
  return ByteReader([file, path](char* to, std::size_t size) {
    for (;;) {
      const ssize_t count = ::read(file->get(), to, size);
      if (count >= 0) return static_cast<std::size_t>(count);
      if (errno != EINTR) fail(path);
    }
  });
}

ByteReader ByteReader::of_bytes(ByteView content) {
  return ByteReader([content](char* to, std::size_t size) mutable {
    const std::size_t count = content.copy(to, size);
    content.remove_prefix(count);
    return count;
  });
}

ByteView ByteReader::peek(std::size_t size) {
  while (buffer_.size() - start_ < size && !ended_) {
    buffer_.erase(0, start_);
    start_ = 0;
    char block[block_bytes];
    const std::size_t count = fill_(block, sizeof block);
    buffer_.append(block, count);
    ended_ = count == 0;
  }
  return ByteView(buffer_).substr(start_, size);
}

ByteView ByteReader::take(std::size_t size) {
  const ByteView bytes = peek(size);
  start_ += bytes.size();
  taken_ += bytes.size();
  return bytes;
}

}  // namespace feeler
