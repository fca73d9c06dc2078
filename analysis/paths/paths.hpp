// The rarest paths through the program, each with its seed or with the reason why it has none.
#pragma once

#include "analysis/paths/candidates.hpp"

namespace feeler::analysis {

struct RarePath {
  double rarity = 0;  ///< -log2 of its probability
  std::vector<EdgeId> unlikely_edges;
  unsigned entered = 0, skipped = 0;  ///< calls
  Guided::Status status = Guided::Status::out_of_time;
  Bytes input;  ///< if it is reached; a seed then, unless it is empty
  /// Otherwise: the branch or call at which it ends, and the value that is in the way of an input or a proof.
  CodeId end = no_id;
  std::optional<Concretion> concretion;
};

struct RarePaths {
  std::vector<RarePath> paths;  ///< the rarest first
  std::size_t replaced = 0;     ///< paths that would be among them, but were proved infeasible
};

struct PathSearch {
  PathKind kind = PathKind::ii;
  std::size_t count = 100;
  Time deadline = never;
};

/// Those that add an unlikely branch outcome of their own are chosen first, and near-duplicates last. A path
/// that is proved infeasible is listed only if no other is left to take its place.
RarePaths find_rare_paths(Workbench& bench, const Graph& graph, const Weights& weights,
                          const PathSearch& search);

}  // namespace feeler::analysis
