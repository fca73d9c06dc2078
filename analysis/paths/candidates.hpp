// Paths in a form of which many fit into memory: the start of a run, and one more edge.
#pragma once

#include "analysis/concolic/guide.hpp"
#include "analysis/counting/weights.hpp"

namespace feeler::analysis {

/// At a call, an intra-path passes over the callee, an inter-path enters it, and an II-path does either.
enum class PathKind { intra, inter, ii };

/// What the paths that follow one run, and enter the same calls, have in common.
struct Stem {
  Bytes input;
  std::weak_ptr<const Witness> witness;  ///< while the search still holds it
  /// The events of the calls that it enters although Graph::decides says no, or the other way round. Sorted.
  std::vector<std::uint32_t> exceptions;
  std::vector<EdgeId> unlikely_edges;
  std::vector<std::uint64_t> unlikely_outcomes;
  double rarity = 0;  ///< -log2 of its probability, which may be too small for a double
  double rank = 0;
};

struct Candidate {
  enum class Branch : std::uint8_t {
    none,      ///< the path ends with its stem
    bytes,     ///< its last branch depends on the input's bytes
    other,     ///< on the length alone, or it is a call through a pointer
    concrete,  ///< on nothing, in the stem's run
  };
  std::shared_ptr<const Stem> stem;
  std::uint32_t event;  ///< the first of the run's that is not the stem's
  EdgeId edge = no_id;  ///< out of a branch, or into a function
  Branch branch = Branch::none;
  bool is_followed = true;    ///< by the stem's input
  double bits = 0;            ///< the edge's rarity
  std::uint64_t outcome = 0;  ///< tells apart the edges, and the bytes that take one

  bool is_repeat = false;  ///< the stem has this outcome already

  double rarity() const { return stem->rarity + bits; }
  /// Its rarity, with each unlikely outcome counted once. Otherwise the rarest path would be one byte that a
  /// loop skips, over and over.
  double rank() const { return stem->rank + (is_repeat ? 0 : bits); }
  bool is_unlikely() const { return bits >= 1; }
};

class Candidates {
 public:
  Candidates(Workbench& bench, const Graph& graph, const Weights& weights, PathKind kind);

  /// The path with no steps.
  static Candidate start_of(const std::shared_ptr<const Witness>& witness);
  /// Adds each way on from `path`, which ends with its stem, up to the next branch on the input's bytes.
  /// Branches that do not depend on the input in this run are left out, unless `is_wanted` has their edge.
  void extend(const Candidate& path, const std::function<bool(EdgeId)>& is_wanted,
              std::vector<Candidate>& to);
  /// The same path, ending with a stem of the input that was found for it.
  Candidate rebased(const Candidate& path, const Guided& guided) const;

  std::shared_ptr<const Witness> witness_of(const Candidate& path);
  std::vector<Step> steps_of(const Candidate& path, const Run& run) const;

 private:
  class Extension;

  FunctionId callee_of(const Run& run, std::uint32_t call) const;
  /// Whether a path enters the callee unless its stem makes an exception.
  bool is_usually_entered(const Run& run, std::uint32_t call) const;
  void weigh(Candidate& path, Expr condition);

  Workbench& bench_;
  const Graph& graph_;
  const Weights& weights_;
  PathKind kind_;
  std::unordered_map<EdgeId, double> counted_;  ///< probabilities that the weights lack
};

}  // namespace feeler::analysis
