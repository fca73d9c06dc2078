// Whole files, read and written so that a failure is never silent. All throw UsageError.
#pragma once

#include <filesystem>

#include "base/bytes.hpp"

namespace feeler {

using Path = std::filesystem::path;

inline constexpr std::size_t default_file_limit = 64 << 20;

/// Refuses a file of more than `limit` bytes.
Bytes read_file(const Path& path, std::size_t limit = default_file_limit);

/// Replaces the file's content. Works on devices and pipes too.
void write_file(const Path& path, ByteView content);

/// Writes to `staging`, flushes it to the disk and renames it, so `path` is never seen half written.
/// Both must be on one file system.
void write_file_atomically(const Path& path, ByteView content, const Path& staging);

void make_folders(const Path& path);

/// The program that is running.
Path own_program();

/// A new, empty folder that is removed with everything in it.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const Path& path() const { return path_; }
  Path operator/(const Path& name) const { return path_ / name; }

 private:
  Path path_;
};

}  // namespace feeler
