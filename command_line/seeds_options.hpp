// The arguments of `feeler seeds`. feeler needs them for its help and its manual page, and
// feeler-seeds, which does the work, for their values.
#pragma once

#include "base/words.hpp"
#include "command_line/command.hpp"

namespace feeler {

/// The analysis takes no longer inputs, since each byte is a variable.
inline constexpr std::uint64_t longest_seed = 4096;

struct SourceArguments {
  std::vector<std::string> files;
  std::string entry;
  CommandLine flags;
};

struct SeedsOptions {
  SourceArguments sources;
  std::string output;
  std::optional<Duration> time;
  std::string paths = "ii";
  std::optional<std::uint64_t> count, max_len;
  bool paths_only = false;
  bool json = false;
};

/// Adds --entry, and takes the words after "--" for the compiler.
void add_source_options(Command& command, SourceArguments& to);

/// The command, with nothing to run yet. Its arguments store into `to`.
Command declare_seeds(SeedsOptions& to);

}  // namespace feeler
