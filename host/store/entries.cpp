#include "host/store/entries.hpp"

#include <fmt/core.h>

#include "base/error.hpp"

namespace feeler {

void write_entry(const Path& path, const Sequence& steps, const Path& staging) {
  std::error_code error;
  std::filesystem::remove_all(staging, error);
  if (steps.size() == 1) return write_file_atomically(path, steps[0], staging);

  make_folders(staging);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    write_file_atomically(staging / fmt::format("{:06}", i), steps[i], staging / "next");
  }
  std::filesystem::rename(staging, path, error);
  if (error) {
    throw UsageError(fmt::format("cannot write {}: {}", path.string(), error.message()),
                     "choose another path");
  }
}

}  // namespace feeler
