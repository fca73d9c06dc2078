#include "analysis/paths/paths.hpp"

#include <algorithm>
#include <cmath>
#include <queue>

namespace feeler::analysis {
namespace {

constexpr unsigned most_decisions = 60;
constexpr unsigned most_steps = 1000;
constexpr unsigned deepest_call = 24;
/// Bounds time and memory. Each block has an equal share, so the search cannot stay in one corner.
constexpr std::size_t most_visits = 30'000;
constexpr std::size_t least_visits_per_block = 2;
/// In bits, like rarity.
constexpr double doubt = 4096;

/// A path's start, as a link to a shorter one.
struct Prefix {
  enum class Last : std::uint8_t { start, jump, edge, enter, skip, leave } last = Last::start;
  std::uint32_t parent = no_id;
  std::uint32_t id = 0;  ///< of the edge or call
  FunctionId callee = no_id;
  BlockId block = 0;
  CodeId at = 0;                ///< where it goes on
  std::uint32_t frame = no_id;  ///< the prefix that entered this function
  std::uint16_t decisions = 0, steps = 0;
  double rarity = 0, rank = 0;
};
using Last = Prefix::Last;

class Search {
 public:
  Search(const Program& program, const Graph& graph, const Weights& weights, const PathSearch& options)
      : program_(program),
        graph_(graph),
        weights_(weights),
        options_(options),
        visits_(program.code.size()) {}

  std::vector<RarePath> run() {
    const std::size_t share = std::max(least_visits_per_block, most_visits / program_.blocks.size());
    const BlockId first = program_.functions[program_.entry].first_block;
    add({.block = first, .at = program_.blocks[first].first});
    for (std::size_t visits = 0; !waiting_.empty() && visits < 4 * share * program_.blocks.size(); ++visits) {
      const std::uint32_t id = waiting_.top().second;
      waiting_.pop();
      const Prefix& prefix = prefixes_[id];
      if (prefix.decisions == most_decisions || prefix.steps == most_steps) {
        finished_.push_back(id);
      } else if (++visits_[prefix.at] <= share) {
        extend(id);
      } else if (prefix.decisions > 0) {
        cut_short_.push_back(id);
      }
    }
    return choose();
  }

 private:
  void add(const Prefix& prefix) {
    prefixes_.push_back(prefix);
    waiting_.emplace(prefix.rank, prefixes_.size() - 1);
  }

  Prefix after(std::uint32_t parent, Last last, std::uint32_t id) const {
    Prefix next = prefixes_[parent];
    next.parent = parent;
    next.last = last;
    next.id = id;
    ++next.steps;
    return next;
  }

  /// A call that leads to no input-dependent branch is no choice, and is left out of every path.
  bool is_choice(const Instruction& code) const {
    return code.op == Op::call &&
           std::ranges::any_of(graph_.callees[code.number], [&](FunctionId f) { return graph_.decides[f]; });
  }

  void extend(std::uint32_t id) {
    const Prefix prefix = prefixes_[id];
    const Block& block = program_.blocks[prefix.block];
    for (CodeId at = prefix.at; at < block.last; ++at) {
      if (is_choice(program_.code[at])) return extend_at_call(id, at);
    }
    if (program_.code[block.last].op == Op::leave && prefix.frame != no_id) {
      const Prefix& entered = prefixes_[prefix.frame];
      Prefix next = after(id, Last::leave, 0);
      next.block = prefixes_[entered.parent].block;
      next.at = entered.id + 1;
      next.frame = prefixes_[entered.parent].frame;
      return add(next);
    }
    if (block.edge_count == 0) finished_.push_back(id);
    for (EdgeId edge = block.first_edge; edge < block.first_edge + block.edge_count; ++edge) {
      if (weights_.probability[edge] == 0 || repeats_loop(id, edge)) continue;
      Prefix next = after(id, block.edge_count > 1 ? Last::edge : Last::jump, edge);
      next.block = program_.edges[edge].to;
      next.at = program_.edges[edge].start;
      const double bits = -std::log2(weights_.probability[edge]);
      next.rarity += bits;
      next.rank += bits;
      const bool depends = graph_.depends_on_input[prefix.block];
      if (depends) ++next.decisions;
      if (options_.blocked.contains(edge) || (!depends && goes_against_runs(block, edge))) next.rank -= doubt;
      add(next);
    }
  }

  void extend_at_call(std::uint32_t id, CodeId at) {
    bool has_entered = false;
    const std::vector<FunctionId>& callees = graph_.callees[program_.code[at].number];
    const auto is_seen = [&](FunctionId f) {
      return !options_.seen.empty() && graph_.decides[f] && options_.seen[program_.functions[f].entry];
    };
    const bool any_is_seen = std::ranges::any_of(callees, is_seen);
    for (const FunctionId callee : callees) {
      if (options_.kind == PathKind::intra || !graph_.decides[callee] || is_too_deep(id, callee)) continue;
      Prefix next = after(id, Last::enter, at);
      next.callee = callee;
      next.block = program_.functions[callee].first_block;
      next.at = program_.blocks[next.block].first;
      next.frame = prefixes_.size();
      if (options_.blocked.contains(program_.functions[callee].entry) || (any_is_seen && !is_seen(callee)))
        next.rank -= doubt;
      add(next);
      has_entered = true;
    }
    if (options_.kind == PathKind::inter && has_entered) return;
    Prefix next = after(id, Last::skip, at);
    next.at = at + 1;
    add(next);
  }

  bool goes_against_runs(const Block& block, EdgeId edge) const {
    if (options_.seen.empty() || options_.seen[edge]) return false;
    const auto first = options_.seen.begin() + block.first_edge;
    return std::find(first, first + block.edge_count, true) != first + block.edge_count;
  }

  /// Every loop has an edge that leads backwards, and each call of a function may take it once.
  bool repeats_loop(std::uint32_t id, EdgeId edge) const {
    if (program_.edges[edge].to > program_.edges[edge].from) return false;
    const std::uint32_t frame = prefixes_[id].frame;
    for (; id != frame; id = prefixes_[id].parent) {
      const Prefix& prefix = prefixes_[id];
      if (prefix.frame == frame && prefix.id == edge &&
          (prefix.last == Last::edge || prefix.last == Last::jump))
        return true;
    }
    return false;
  }

  /// A function may recur once.
  bool is_too_deep(std::uint32_t id, FunctionId callee) const {
    unsigned depth = 0;
    unsigned repeats = 0;
    for (std::uint32_t frame = prefixes_[id].frame; frame != no_id;
         frame = prefixes_[prefixes_[frame].parent].frame) {
      ++depth;
      repeats += prefixes_[frame].callee == callee ? 1 : 0;
    }
    return depth == deepest_call || repeats == 2;
  }

  RarePath path_of(std::uint32_t id) const {
    RarePath path{.rarity = prefixes_[id].rarity};
    for (; id != no_id; id = prefixes_[id].parent) {
      const Prefix& prefix = prefixes_[id];
      if (prefix.last == Last::edge) path.steps.push_back({Step::Kind::edge, prefix.id});
      if (prefix.last == Last::enter) path.steps.push_back({Step::Kind::enter, prefix.id, prefix.callee});
      if (prefix.last == Last::leave) path.steps.push_back({Step::Kind::leave});
      path.entered += prefix.last == Last::enter ? 1 : 0;
      path.skipped += prefix.last == Last::skip ? 1 : 0;
    }
    std::ranges::reverse(path.steps);
    return path;
  }

  /// Marks the path's unlikely edges as taken, and says whether any was not.
  bool adds_outcome(std::uint32_t id, std::vector<bool>& taken, std::vector<bool>& walked) const {
    bool adds = false;
    for (; id != no_id && !walked[id]; id = prefixes_[id].parent) {
      walked[id] = true;
      const Prefix& prefix = prefixes_[id];
      if (prefix.last != Last::edge || weights_.probability[prefix.id] > 0.5 || taken[prefix.id]) continue;
      taken[prefix.id] = true;
      adds = true;
    }
    return adds;
  }

  std::vector<RarePath> choose() {
    const auto by_rank = [&](std::uint32_t id) { return -prefixes_[id].rank; };
    std::vector<std::uint32_t> all = finished_;
    all.insert(all.end(), cut_short_.begin(), cut_short_.end());
    std::ranges::stable_sort(all, {}, by_rank);
    std::vector<std::uint32_t> chosen;
    std::vector<std::uint32_t> variants;
    std::vector<bool> taken(program_.edges.size());
    std::vector<bool> walked(prefixes_.size());
    for (const std::uint32_t id : all) (adds_outcome(id, taken, walked) ? chosen : variants).push_back(id);
    chosen.insert(chosen.end(), variants.begin(), variants.end());
    chosen.resize(std::min(chosen.size(), options_.count));

    std::vector<RarePath> paths;
    paths.reserve(chosen.size());
    for (const std::uint32_t id : chosen) paths.push_back(path_of(id));
    return paths;
  }

  const Program& program_;
  const Graph& graph_;
  const Weights& weights_;
  const PathSearch& options_;
  std::vector<Prefix> prefixes_;
  std::priority_queue<std::pair<double, std::uint32_t>> waiting_;
  std::vector<std::uint32_t> visits_;  ///< for each instruction
  std::vector<std::uint32_t> finished_, cut_short_;
};

}  // namespace

EdgeId edge_of(const Program& program, const Step& step) {
  if (step.kind == Step::Kind::enter) return program.functions[step.callee].entry;
  return step.kind == Step::Kind::edge ? step.id : no_id;
}

std::vector<RarePath> find_rare_paths(const Program& program, const Graph& graph, const Weights& weights,
                                      const PathSearch& search) {
  return Search(program, graph, weights, search).run();
}

}  // namespace feeler::analysis
