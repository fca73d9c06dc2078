// The way to feeler-seeds. The analysis is a program of its own, so that a rack controller needs no LLVM.
#pragma once

#include "command_line/seeds_options.hpp"
#include "host/campaign/campaign.hpp"
#include "transports/process.hpp"

namespace feeler {

class StatusScreen;

/// Finds feeler-seeds beside feeler or on PATH. Throws UsageError.
CommandLine analysis_command(const SourceArguments& sources, const CommandLine& options);

/// An analysis that runs beside a campaign, and ends with this object.
class SeedSource {
 public:
  /// Returns once the sources have compiled, so that a mistake in them shows before a board is touched.
  SeedSource(RealClock& clock, const SourceArguments& sources, std::optional<std::uint64_t> max_len);

  /// Passes the seeds on as they come, until the analysis ends.
  void feed(Campaign& campaign, StatusScreen& screen);

 private:
  /// Nothing once the analysis has ended.
  std::optional<std::string> next_line();

  RealClock& clock_;
  Process process_;
  std::string received_;
};

}  // namespace feeler
