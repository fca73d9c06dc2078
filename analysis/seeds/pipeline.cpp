#include "analysis/seeds/pipeline.hpp"

#include "analysis/concolic/explorer.hpp"

namespace feeler::analysis {
namespace {

Time now() { return std::chrono::steady_clock::now(); }

/// Weighing and the rare paths each get one part in so many of the time that is left.
constexpr std::size_t weighing_share = 10, paths_share = 6;

class Pipeline {
 public:
  Pipeline(const Program& program, const AnalysisOptions& options)
      : program_(program),
        options_(options),
        bench_(program, {options.max_len, options.deadline, options.on_seed, [this] { return report(); }}) {}

  Analysis run() {
    const Graph graph = build_graph(program_);
    result_.weights = weigh_edges(program_, graph, share_of(options_.deadline, weighing_share));
    const Time paths_end = share_of(options_.deadline, options_.paths_only ? 1 : paths_share);
    RarePaths rare =
        find_rare_paths(bench_, graph, result_.weights, {options_.kind, options_.path_count, paths_end});
    result_.paths = std::move(rare.paths);
    result_.replaced_paths = rare.replaced;
    stage_ = "going on to uncovered branches";
    result_.is_exhausted = options_.paths_only ? bench_.has_time() : explore(bench_, result_.weights);
    result_.seeds = bench_.seeds();
    result_.assumptions = bench_.assumptions();
    result_.depends_on_input =
        result_.weights.counted + result_.weights.estimated > 0 || bench_.has_met_decision();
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
