#include "analysis/seeds/pipeline.hpp"

#include <algorithm>

#include "analysis/concolic/explorer.hpp"

namespace feeler::analysis {
namespace {

Time now() { return std::chrono::steady_clock::now(); }

/// The moment when one `parts`-th of the time that is left has passed.
Time share_of(Time deadline, std::size_t parts) {
  const Time start = now();
  return deadline == never ? never : start + (deadline - start) / static_cast<std::int64_t>(parts);
}

class Pipeline {
 public:
  Pipeline(const Program& program, const AnalysisOptions& options)
      : program_(program),
        options_(options),
        bench_(program, {options.max_len, options.deadline, options.on_seed, [this] { return report(); }}) {}

  Analysis run() {
    const Graph graph = build_graph(program_);
    result_.weights = weigh_edges(program_, graph, share_of(options_.deadline, 10));
    follow_paths(graph);
    stage_ = "going on to uncovered branches";
    result_.is_exhausted = options_.paths_only ? bench_.has_time() : explore(bench_, result_.weights);
    result_.seeds = bench_.seeds();
    result_.assumptions = bench_.assumptions();
    result_.runs = bench_.runs();
    for (EdgeId edge = 0; edge < program_.edges.size(); ++edge)
      result_.covered.push_back(bench_.is_covered(edge));
    return std::move(result_);
  }

 private:
  bool report() {
    if (is_going_on_ && now() >= next_report_) {
      next_report_ = now() + 200ms;
      is_going_on_ =
          options_.on_progress({stage_, bench_.seeds().size(), bench_.covered_count(), bench_.runs()});
    }
    return is_going_on_;
  }

  /// Rare paths share their starts, so one contradiction may doom them all. After a path has failed,
  /// those through the same edge wait, and a new search ranks them lower.
  void follow_paths(const Graph& graph) {
    PathSearch search{options_.kind, options_.path_count, std::vector<bool>(program_.edges.size())};
    const Bytes plain(std::min<std::size_t>(16, options_.max_len), filler);
    const Run first = bench_.run(plain);
    for (const EdgeId edge : first.edges) search.seen[edge] = true;

    const Time deadline = share_of(options_.deadline, options_.paths_only ? 1 : 6);
    for (std::size_t before = SIZE_MAX;
         before != result_.paths.size() && result_.paths.size() < options_.path_count;) {
      before = result_.paths.size();
      follow_batch(find_rare_paths(program_, graph, result_.weights, search), search.blocked, deadline);
      for (EdgeId edge = 0; edge < program_.edges.size(); ++edge)
        search.seen[edge] = search.seen[edge] || bench_.is_covered(edge);
    }
    std::ranges::stable_sort(result_.paths, std::greater(),
                             [](const PathResult& result) { return result.path.rarity; });
    bench_.keep_if_new(plain, first);
  }

  void follow_batch(const std::vector<RarePath>& paths, std::set<EdgeId>& blocked, Time deadline) {
    const bool has_every_path = paths.size() < options_.path_count;
    std::set<EdgeId> newly_blocked;
    for (const RarePath& path : paths) {
      const auto is_same = [&](const PathResult& known) { return known.path.steps == path.steps; };
      const auto is_blocked = [&](const Step& step) {
        return newly_blocked.contains(edge_of(program_, step));
      };
      if (result_.paths.size() == options_.path_count) break;
      if (!has_every_path && std::ranges::any_of(path.steps, is_blocked)) continue;
      if (std::ranges::any_of(result_.paths, is_same)) continue;

      Guided guided{Guided::Status::out_of_time};
      if (bench_.has_time() && now() < deadline) {
        // Most paths take far less than an equal share, so each may have several.
        guided = follow_path(bench_, path,
                             share_of(deadline, (options_.path_count - result_.paths.size() + 7) / 8));
        if (guided.followed < path.steps.size())
          newly_blocked.insert(edge_of(program_, path.steps[guided.followed]));
        newly_blocked.erase(no_id);
      }
      result_.paths.push_back({path, guided});
    }
    blocked.merge(newly_blocked);
  }

  const Program& program_;
  const AnalysisOptions& options_;
  std::string_view stage_ = "following rare paths";
  Time next_report_;
  bool is_going_on_ = true;
  Workbench bench_;
  Analysis result_;
};

}  // namespace

Analysis analyse(const Program& program, const AnalysisOptions& options) {
  return Pipeline(program, options).run();
}

}  // namespace feeler::analysis
