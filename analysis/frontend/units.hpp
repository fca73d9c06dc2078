// What is to be compiled, and how a command line for the firmware's compiler becomes one for clang.
#pragma once

#include "base/files.hpp"
#include "base/words.hpp"

namespace feeler::analysis {

struct Unit {
  Path file;
  Path folder;           ///< where the compiler runs; empty for our own
  std::string compiler;  ///< empty if unknown
  CommandLine flags;
};

/// The C files of a compile_commands.json, each once. Throws UsageError.
std::vector<Unit> read_database(const Path& path);

struct ClangFlags {
  std::string triple;   ///< empty for the host's
  CommandLine machine;  ///< those that decide the processor and its calling convention
  CommandLine language;
};

/// Keeps the flags that change what the code means, and drops the rest, many of which clang refuses.
ClangFlags translate_flags(const Unit& unit);

/// The C library's header folders, from what `gcc -E -v` prints. The compiler's own are left out.
std::vector<Path> library_folders(std::string_view gcc_output);

}  // namespace feeler::analysis
