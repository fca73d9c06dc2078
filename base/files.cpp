#include "base/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/limits.hpp"

namespace feeler {
namespace {

[[noreturn]] void fail(std::string_view action, const Path& path, int code = errno) {
  const char* remedy = is_limit(code) ? "" : "check the path";
  if (code == EACCES || code == EPERM || code == EROFS) remedy = "check its owner and permissions";
  if (code == ENOSPC || code == EDQUOT) remedy = "free some space and run the command again";
  throw UsageError(fmt::format("cannot {} {}: {}", action, path.string(), std::strerror(code)), remedy);
}

Descriptor write_all(const Path& path, ByteView content) {
  Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) fail("write", path);
  while (!content.empty()) {
    const ssize_t count = ::write(file.get(), content.data(), content.size());
    if (count < 0 && errno != EINTR) fail("write", path);
    if (count > 0) content.remove_prefix(static_cast<std::size_t>(count));
  }
  return file;
}

}  // namespace

Bytes read_file(const Path& path, std::size_t limit) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail("read", path);
  Bytes content;
  std::array<char, 65536> block;
  while (const ssize_t count = ::read(file.get(), block.data(), block.size())) {
    if (count < 0 && errno != EINTR) fail("read", path);
    if (count > 0) content.append(block.data(), static_cast<std::size_t>(count));
    if (content.size() > limit) {
      throw UsageError(fmt::format("{} is larger than {} bytes", path.string(), limit),
                       "check that it is the file you meant");
    }
  }
  return content;
}

void write_file(const Path& path, ByteView content) { write_all(path, content); }

void write_file_atomically(const Path& path, ByteView content, const Path& staging) {
  if (::fsync(write_all(staging, content).get()) != 0) fail("write", staging);
  if (::rename(staging.c_str(), path.c_str()) != 0) fail("write", path);
}

void make_folders(const Path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) fail("create the folder", path, error.value());
}

Path own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "feeler-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) fail("create the folder", name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace feeler
