// Runs clang on each source, several at a time.
#pragma once

#include "analysis/frontend/frontend.hpp"

namespace feeler::analysis {

/// Returns the bitcode files, which it writes into `scratch`. The last is our C library's.
std::vector<Path> compile(const Sources& sources, const Path& scratch);

}  // namespace feeler::analysis
