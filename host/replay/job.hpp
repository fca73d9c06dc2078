// `feeler replay` from end to end: checks the files, runs them, and gives the exit status.
#pragma once

#include <cstdio>

#include "host/replay/expectations.hpp"
#include "host/replay/replayer.hpp"

namespace feeler {

struct ReplayJob {
  std::vector<Path> paths;
  CorpusOptions corpus;
  ReplayOptions options;
  std::uint64_t repeat = 1;
  bool dry_run = false;
  bool on_each_board = false;  ///< of a rack, rather than spread over it

  bool json = false;
  bool verbose = false;        ///< a line for every input, however many there are
  Path junit, expect, distil;  ///< each empty if not wanted
  Compared compared = Compared::reply;
  std::FILE* out = stdout;
  std::FILE* err = stderr;

  /// Names the code in which a board's fault lies; empty if that is not known.
  std::function<std::string(const std::string& board, const Fault&)> place_of;
  std::function<bool()> should_stop = [] { return false; };
};

/// Throws UsageError or LinkError, unless something was found before: that outranks them.
ExitStatus run_replay(Clock& clock, const DeviceConfig& board, const ReplayJob& job);
ExitStatus run_replay(Clock& clock, const std::vector<DeviceConfig>& rack, const ReplayJob& job);

}  // namespace feeler
