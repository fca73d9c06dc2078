// The stages after the front end, in their order, each with its share of the time.
#pragma once

#include "analysis/paths/paths.hpp"

namespace feeler::analysis {

struct Progress {
  std::string_view stage;
  std::size_t seeds = 0, edges = 0;
  std::uint64_t runs = 0;
};

struct AnalysisOptions {
  PathKind kind = PathKind::ii;
  std::size_t path_count = 100;
  bool paths_only = false;
  std::size_t max_len = 256;
  Time deadline = never;
  std::function<void(const Seed&)> on_seed = [](const Seed&) {};
  /// Called a few times a second; false ends the analysis.
  std::function<bool(const Progress&)> on_progress = [](const Progress&) { return true; };
};

struct Analysis {
  Weights weights;
  std::vector<RarePath> paths;
  std::size_t replaced_paths = 0;  ///< those that were proved infeasible, and are not among `paths`
  std::vector<Seed> seeds;
  std::vector<Assumption> assumptions;
  std::vector<bool> covered;  ///< for each edge
  std::uint64_t runs = 0;
  bool depends_on_input = false;  ///< some branch does, on its bytes
  bool is_exhausted = false;      ///< more time would find nothing more
};

Analysis analyse(const Program& program, const AnalysisOptions& options);

}  // namespace feeler::analysis
