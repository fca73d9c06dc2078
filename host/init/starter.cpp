#include "host/init/starter.hpp"

namespace feeler {
namespace {

struct Embedded {
  const char* name;
  const char* content;
};

constexpr Embedded embedded[] = {
#include "host/init/starter_files.inc"
};

constexpr Embedded injected[] = {
#include "host/init/injected_files.inc"
};

}  // namespace

StarterFile::Fate write_if_missing(const Path& path, ByteView content) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (fs::exists(fs::symlink_status(path, ignored))) {
    const bool same = fs::file_size(path, ignored) == content.size() && read_file(path) == content;
    return same ? StarterFile::Fate::unchanged : StarterFile::Fate::kept;
  }
  if (path.has_parent_path()) make_folders(path.parent_path());
  write_file(path, content);
  return StarterFile::Fate::written;
}

void write_injected_files(const Path& folder) {
  for (const auto& [name, content] : injected) write_if_missing(folder / name, content);
}

std::vector<StarterFile> write_starter_files(const Path& folder) {
  std::vector<StarterFile> files;
  for (const auto& [name, content] : embedded) {
    files.push_back({folder / name, write_if_missing(folder / name, content)});
  }
  return files;
}

}  // namespace feeler
