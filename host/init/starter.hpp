// The files that a user starts from: the shim, two adapters, a port and a board file.
#pragma once

#include <vector>

#include "base/files.hpp"

namespace feeler {

struct StarterFile {
  enum class Fate { written, unchanged, kept };

  Path path;
  Fate fate = Fate::written;
};

StarterFile::Fate write_if_missing(const Path& path, ByteView content);

/// What a debug probe loads besides the shim, into firmware-shim/inject/.
void write_injected_files(const Path& folder);

/// Writes those that are missing, and never overwrites: a file that differs is `kept`. Throws UsageError.
std::vector<StarterFile> write_starter_files(const Path& folder);

}  // namespace feeler
