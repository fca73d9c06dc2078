// The command line of feeler-seeds. Users reach it through `feeler seeds`.
#pragma once

#include "analysis/frontend/frontend.hpp"
#include "analysis/seeds/pipeline.hpp"

namespace feeler::analysis {

struct Arguments {
  Sources sources;
  AnalysisOptions options;
  Path output;
  Duration time = 5min;
  bool json = false;
  /// For `feeler fuzz`: a line "ready" once the sources have compiled, then "seed HEX" for each seed.
  bool stream = false;
  /// In place of an analysis: interpret each file in this folder, and print its name and result.
  Path run;
};

/// Nothing after printing help. Throws UsageError.
std::optional<Arguments> read_arguments(const CommandLine& words);

}  // namespace feeler::analysis
