// The front end: C sources in, a Program out. Only this folder knows LLVM, and only by its C
// interface, whose headers compile in a moment.
#pragma once

#include <functional>

#include "analysis/program/program.hpp"
#include "base/files.hpp"
#include "base/time.hpp"
#include "base/words.hpp"

namespace feeler::analysis {

struct Sources {
  std::vector<Path> files;  ///< C files, and compilation databases
  CommandLine flags;        ///< for every file
  std::string entry;        ///< empty: the first of the usual names that is defined
  Time deadline = never;
  std::function<void(std::size_t done, std::size_t all)> on_progress = [](std::size_t, std::size_t) {};
  std::function<void(const std::string&)> on_note = [](const std::string&) {};
};

/// Throws UsageError: with the compiler's own message, or with the functions that could be the entry.
Program load_program(const Sources& sources);

}  // namespace feeler::analysis
