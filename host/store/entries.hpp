// Inputs as files: one raw file, or a *.seq folder of numbered files.
#pragma once

#include "base/files.hpp"
#include "host/core/query.hpp"

namespace feeler {

/// Writes one input as a file, and any other number as a folder, so that `path` is never seen
/// half written. `staging` is an unused path on the same file system.
void write_entry(const Path& path, const Sequence& steps, const Path& staging);

/// False if the entry is missing, or if a file of it is empty or all zeros where it should not be, as after a
/// power cut.
bool is_intact(const Path& path, const Sequence& steps);

}  // namespace feeler
