// The rarest paths through the probabilistic control-flow graph.
#pragma once

#include <set>

#include "analysis/counting/weights.hpp"

namespace feeler::analysis {

/// At a call, an intra-path passes over the callee, an inter-path enters it, and an II-path does either.
enum class PathKind { intra, inter, ii };

struct Step {
  enum class Kind : std::uint8_t { edge, enter, leave } kind;
  std::uint32_t id = 0;  ///< an edge out of a branch; a call's place in the code
  FunctionId callee = no_id;

  bool operator==(const Step&) const = default;
};

struct RarePath {
  std::vector<Step> steps;
  double rarity = 0;                  ///< -log2 of its probability, which may be too small for a double
  unsigned entered = 0, skipped = 0;  ///< calls
};

struct PathSearch {
  PathKind kind = PathKind::ii;
  std::size_t count = 100;
  /// For each edge, whether some run has taken it; may be empty. A path that goes against these at a
  /// branch that does not depend on the input is most likely infeasible, and ranks lower.
  std::vector<bool> seen;
  /// Edges that earlier paths could not take. A path with one ranks lower too.
  std::set<EdgeId> blocked;
};

/// The edge that a step takes, out of a branch or into a function; no_id for a return.
EdgeId edge_of(const Program& program, const Step& step);

/// Those that add an unlikely branch outcome of their own come first, then the others, each by rank.
/// A path takes each loop once at most, and ends after 60 input-dependent branches.
std::vector<RarePath> find_rare_paths(const Program& program, const Graph& graph, const Weights& weights,
                                      const PathSearch& search);

}  // namespace feeler::analysis
