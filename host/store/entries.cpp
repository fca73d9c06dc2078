#include "host/store/entries.hpp"

#include <fmt/core.h>

#include "base/error.hpp"

namespace feeler {
namespace {

Path step_path(const Path& folder, std::size_t index) { return folder / fmt::format("{:06}", index); }

bool is_intact_file(const Path& path, const Input& input) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  const Bytes content = read_file(path);
  return content == input || content.find_first_not_of('\0') != Bytes::npos;
}

}  // namespace

bool is_intact(const Path& path, const Sequence& steps) {
  if (steps.size() == 1) return is_intact_file(path, steps[0]);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (!is_intact_file(step_path(path, i), steps[i])) return false;
  }
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

void write_entry(const Path& path, const Sequence& steps, const Path& staging) {
  std::error_code error;
  std::filesystem::remove_all(staging, error);
  if (steps.size() == 1) return write_file_atomically(path, steps[0], staging);

  make_folders(staging);
  // Not flushed one by one: a leak has tens of thousands of steps.
  for (std::size_t i = 0; i < steps.size(); ++i) write_file(step_path(staging, i), steps[i]);
  std::filesystem::rename(staging, path, error);
  if (error) {
    throw UsageError(fmt::format("cannot write {}: {}", path.string(), error.message()),
                     "choose another path");
  }
}

}  // namespace feeler
