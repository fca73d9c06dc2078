#include "analysis/paths/paths.hpp"

#include <algorithm>
#include <ranges>

#include "analysis/paths/refuter.hpp"
#include "analysis/paths/search.hpp"

namespace feeler::analysis {
namespace {

using Status = Guided::Status;

constexpr std::size_t narrowest_beam = 10, widest_beam = 400;
/// Once this many paths that end with one edge are proved infeasible, the rest count as near-duplicates.
constexpr unsigned proofs_per_edge = 3;
/// For each path that is asked for.
constexpr std::size_t most_proofs = 20;
constexpr std::size_t seeds_per_edge = 4;

class Selection {
 public:
  Selection(Workbench& bench, Candidates& candidates, const PathSearch& search)
      : bench_(bench),
        candidates_(candidates),
        search_(search),
        refuter_(bench.program, search.deadline),
        is_taken_(bench.program.edges.size()),
        stops_(bench.program.edges.size()),
        seeds_for_(bench.program.edges.size()) {}

  RarePaths run(std::vector<Candidate> all) {
    std::ranges::stable_sort(all, std::greater(),
                             [](const Candidate& path) { return std::pair(path.rank(), path.is_followed); });
    take_each(all, [&](const Candidate& path) { return adds_outcome(path); });
    take_each(all, [&](const Candidate& path) { return !is_near_duplicate(path); });
    take_each(all, [](const Candidate&) { return true; });

    const std::size_t listed = std::min(infeasible_.size(), search_.count - result_.paths.size());
    result_.paths.insert(result_.paths.end(), infeasible_.begin(),
                         infeasible_.begin() + static_cast<std::ptrdiff_t>(listed));
    result_.replaced = infeasible_.size() - listed;
    std::ranges::stable_sort(result_.paths, std::greater(), &RarePath::rarity);
    return std::move(result_);
  }

 private:
  bool has_time() const { return bench_.has_time() && std::chrono::steady_clock::now() < search_.deadline; }

  bool adds_outcome(const Candidate& path) const {
    if (!path.is_followed)
      return path.is_unlikely() && !is_taken_[path.edge] && stops_[path.edge] < proofs_per_edge;
    return (path.is_unlikely() && !is_taken_[path.edge]) ||
           std::ranges::any_of(path.stem->unlikely_edges, [&](EdgeId edge) { return !is_taken_[edge]; });
  }

  /// A path that parts from another where the input's bytes have no say takes the same outcomes of theirs.
  bool is_near_duplicate(const Candidate& path) const {
    if (path.is_followed) return inputs_.contains(path.stem->input);
    return path.branch != Candidate::Branch::bytes || stops_[path.edge] >= proofs_per_edge;
  }

  /// A candidate that is taken loses its stem.
  void take_each(std::vector<Candidate>& all, const std::function<bool(const Candidate&)>& is_eligible) {
    for (Candidate& path : all) {
      if (result_.paths.size() == search_.count) return;
      if (!path.stem || !is_eligible(path)) continue;
      if (!path.is_followed && infeasible_.size() >= most_proofs * search_.count) continue;
      take(path);
      path.stem.reset();
    }
  }

  void take(const Candidate& candidate) {
    RarePath path{candidate.rarity(), candidate.stem->unlikely_edges};
    if (candidate.is_unlikely()) path.unlikely_edges.push_back(candidate.edge);
    const bool is_proved =
        (candidate.is_followed ? bench_.has_time() : has_time()) && settle(candidate, path);
    if (path.status == Status::reached) {
      for (const EdgeId edge : path.unlikely_edges) is_taken_[edge] = true;
      inputs_.insert(candidate.stem->input);
    } else if (is_proved) {
      ++stops_[candidate.edge];
      infeasible_.push_back(path);
      return;
    } else if (candidate.edge != no_id) {
      stops_[candidate.edge] = proofs_per_edge;
    }
    result_.paths.push_back(path);
  }

  /// Finds the path a seed, a proof that it has none, or the reason for neither. True for a proof.
  bool settle(const Candidate& candidate, RarePath& path) {
    bench_.limit_memory();
    const std::shared_ptr<const Witness> witness = candidates_.witness_of(candidate);
    const std::vector<Step> steps = candidates_.steps_of(candidate, witness->run);
    path.entered = std::ranges::count(steps, Step::Kind::enter, &Step::kind);
    path.skipped = std::ranges::count(steps, Step::Kind::skip, &Step::kind);
    Guided guided = follow_path(bench_, steps, witness, Effort::quick);
    if (guided.status == Status::not_found && !guided.concretions.empty()) {
      const Refutation refutation = refuter_.examine(steps, guided.concretions);
      if (refutation.is_proved && guided.is_contradicted) {
        guided.status = refutation.is_constant ? Status::fixed : Status::infeasible;
      } else {
        path.concretion = refutation.culprit != nullptr ? *refutation.culprit : guided.concretions.back();
      }
    }
    if (guided.status != Status::reached && !guided.is_proved()) {
      // Most paths take far less than an equal share, so each may have several.
      const Time end = share_of(search_.deadline, (search_.count - result_.paths.size() + 3) / 4);
      Guided again = follow_path(bench_, steps, witness, Effort::thorough, end);
      if (again.status != Status::reached) again = follow_from_seed(candidate.edge, steps, end);
      if (again.status == Status::reached) guided = std::move(again);
    }
    path.status = guided.status;
    if (guided.status == Status::reached) {
      path.concretion.reset();
      path.input = keep_for_path(bench_, steps, *guided.best);
    } else {
      path.end = place_of(bench_.program, steps.back());
      if (guided.is_proved()) blame_loop(guided, path);
    }
    return guided.is_proved();
  }

  /// A seed that takes the path's last edge may know the way through a callee that the path passes over.
  Guided follow_from_seed(EdgeId last, std::span<const Step> steps, Time end) {
    for (; indexed_seeds_ < bench_.seeds().size() && has_time(); ++indexed_seeds_) {
      for (const EdgeId edge : bench_.run(bench_.seeds()[indexed_seeds_].input).edges) {
        if (seeds_for_[edge].size() < seeds_per_edge) seeds_for_[edge].push_back(indexed_seeds_);
      }
    }
    Guided guided{Status::not_found};
    for (std::size_t i = 0; last != no_id && i < seeds_for_[last].size() && guided.status != Status::reached;
         ++i) {
      const Bytes input = bench_.seeds()[seeds_for_[last][i]].input;
      const auto start = std::make_shared<Witness>(Witness{input, bench_.run(input, Record::events)});
      guided = follow_path(bench_, steps, start, Effort::quick, end);
    }
    return guided;
  }

  /// The proof holds only for as many turns of each loop as the path takes, and the user should hear of that.
  void blame_loop(const Guided& guided, RarePath& path) const {
    for (const Decision& decision : std::views::reverse(guided.best->run.decisions)) {
      if (decision.event >= guided.overlap.event || decision.edge == no_id ||
          !bench_.is_in_loop(bench_.program.edges[decision.edge].from) ||
          guided.overlap.passed_call_at(decision.event))
        continue;
      path.status = Status::not_found;
      path.concretion = {Concretion::Kind::loop, decision.at};
      return;
    }
  }

  Workbench& bench_;
  Candidates& candidates_;
  const PathSearch& search_;
  Refuter refuter_;
  RarePaths result_;
  std::vector<RarePath> infeasible_;
  std::vector<bool> is_taken_;                         ///< for each edge: by a path with a seed
  std::vector<unsigned> stops_;                        ///< for each edge: how many paths it has stopped
  std::vector<std::vector<std::uint32_t>> seeds_for_;  ///< for each edge: the first seeds that take it
  std::uint32_t indexed_seeds_ = 0;
  std::set<Bytes> inputs_;
};

}  // namespace

RarePaths find_rare_paths(Workbench& bench, const Graph& graph, const Weights& weights,
                          const PathSearch& search) {
  Candidates candidates(bench, graph, weights, search.kind);
  std::vector<Candidate> all = search_paths(
      bench, candidates, std::clamp(search.count, narrowest_beam, widest_beam), share_of(search.deadline, 2));
  return Selection(bench, candidates, search).run(std::move(all));
}

}  // namespace feeler::analysis
