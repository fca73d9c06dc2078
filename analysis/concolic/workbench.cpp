#include "analysis/concolic/workbench.hpp"

#include <algorithm>

#include "analysis/counting/weights.hpp"

namespace feeler::analysis {
namespace {

constexpr std::size_t formula_memory = 64 << 20;
/// Z3 may have this much, and a third of the time beyond it.
constexpr Duration solver_allowance = 20s;
/// A problem that is too hard counts twice.
constexpr unsigned failures_per_place = 4;
/// A run that records more than its edges is about this many times slower.
constexpr unsigned cost_of_recording = 5;
/// Roughly how many edges a run takes in the time that Z3 needs to start on a problem, and for a unit of
/// effort.
constexpr unsigned cost_of_problem = 4000, cost_of_effort = 10;

}  // namespace

Workbench::Workbench(const Program& subject, WorkbenchOptions given)
    : program(subject),
      options(std::move(given)),
      interpreter_(program, formulas),
      z3_(make_z3_solver(formulas, options.deadline)),
      quick_(formulas, nullptr),
      thorough_(formulas, z3_.get()),
      is_in_loop_(program.blocks.size()),
      failures_(program.code.size()) {
  for (EdgeId id = 0; id < program.edges.size(); ++id) {
    covered_.push_back(program.function_of(id).is_model ? Covered::yes : Covered::no);
    // clang lays a loop's blocks out together, and the last one leads back to the first.
    const Edge& edge = program.edges[id];
    for (BlockId block = edge.to; edge.from != no_id && block <= edge.from; ++block)
      is_in_loop_[block] = true;
  }
  for (CodeId at = 0; at < program.code.size(); ++at) {
    if (program.places[at].line == 0) interpreter_.settle(at);
  }
}

Run Workbench::run(ByteView input, Record record) {
  Run result = interpreter_.run(input, record);
  ++runs_;
  work_ += result.steps * (record == Record::edges ? 1 : cost_of_recording);
  has_met_decision_ =
      has_met_decision_ || std::ranges::any_of(result.decisions, [&](const Decision& decision) {
        return formulas[decision.subject].highest != length_variable;
      });
  return result;
}

bool Workbench::limit_memory() {
  if (formulas.memory() < formula_memory) return false;
  formulas = Formulas();
  interpreter_.forget_formulas();
  conditions_.clear();
  return true;
}

bool Workbench::is_worth_solving(CodeId at) const { return failures_[at] < failures_per_place; }

void Workbench::settle_if_covered(BlockId id) {
  const Block& block = program.blocks[id];
  if (block.edge_count < 2) return;
  for (EdgeId edge = block.first_edge; edge < block.first_edge + block.edge_count; ++edge) {
    if (!is_covered(edge)) return;
  }
  interpreter_.settle(block.last);
  if (block.last > block.first && program.code[block.last - 1].out == program.code[block.last].a)
    interpreter_.settle(block.last - 1);
}

Workbench::Covered Workbench::coverage_of(const Run& run) {
  return run.fault || run.ending == Run::Ending::too_long ? Covered::by_failing_run : Covered::yes;
}

std::vector<EdgeId> Workbench::new_edges_of(const Run& run) const {
  std::vector<EdgeId> edges;
  const Covered level = coverage_of(run);
  std::ranges::copy_if(run.edges, std::back_inserter(edges),
                       [&](EdgeId edge) { return covered_[edge] < level; });
  return edges;
}

bool Workbench::keep_if_new(ByteView input, const Run& whole, std::size_t needed) {
  const std::vector<EdgeId> edges = new_edges_of(whole);
  if (edges.empty() && !has_new_fault(whole)) return false;
  std::optional<Run> last_good;
  const Bytes seed = shorten(input, needed, Record::edges, [&](const Run& shorter) {
    const bool ends_alike = whole.fault ? shorter.fault && shorter.fault->at == whole.fault->at
                                        : coverage_of(shorter) >= coverage_of(whole);
    const auto is_taken = [&](EdgeId edge) { return std::ranges::count(shorter.edges, edge) > 0; };
    if (!ends_alike || !std::ranges::all_of(edges, is_taken)) return false;
    last_good = shorter;
    return true;
  });
  if (last_good) {
    keep(seed, *last_good);
  } else if (whole.ending != Run::Ending::too_long) {
    keep(seed, whole);
  } else {
    // It may have been stopped only because it had recorded enough.
    keep(seed);
  }
  return true;
}

Bytes Workbench::shorten(ByteView input, std::size_t needed, Record record,
                         const std::function<bool(const Run&)>& is_good) {
  std::size_t good = input.size();
  std::size_t least = std::max<std::size_t>(needed, 1);
  for (std::size_t size = least; least < good && has_time(); size = (least + good) / 2) {
    if (is_good(run(input.substr(0, size), record))) {
      good = size;
    } else {
      least = size + 1;
    }
  }
  return Bytes(input.substr(0, good));
}

void Workbench::keep(const Bytes& input) {
  if (!inputs_.contains(input)) keep(input, run(input));
}

void Workbench::keep(const Bytes& input, const Run& whole) {
  if (!inputs_.insert(input).second) return;
  Seed seed{input, 0, has_new_fault(whole) ? whole.fault : std::nullopt};
  if (seed.fault) faults_.insert(seed.fault->at);
  for (const EdgeId edge : new_edges_of(whole)) {
    seed.new_edges += covered_[edge] == Covered::no ? 1 : 0;
    covered_[edge] = coverage_of(whole);
    if (program.edges[edge].from != no_id) settle_if_covered(program.edges[edge].from);
  }
  covered_count_ += seed.new_edges;
  // Fuzzers refuse an empty file, but its fault is worth a report.
  if (input.empty() && !seed.fault) return;
  seeds_.push_back(seed);
  if (!input.empty()) options.on_seed(seed);
}

Solution Workbench::solve(const Problem& problem, bool try_hard) {
  const Time before = std::chrono::steady_clock::now();
  if (!try_hard || solving_ > solver_allowance + (before - start_) / 3) return quick_.solve(problem);
  Solution solution = thorough_.solve(problem);
  solving_ += std::chrono::steady_clock::now() - before;
  if (solution.effort != 0) work_ += cost_of_problem + cost_of_effort * solution.effort;
  return solution;
}

void Workbench::choose_bytes_with(Random* random) {
  quick_.choose_with(random);
  thorough_.choose_with(random);
}

Expr Workbench::condition_for(Expr subject, EdgeId edge) {
  if (formulas[subject].width == 1) return analysis::condition_for(program, formulas, subject, edge);
  const auto [known, is_new] = conditions_.try_emplace(std::uint64_t{subject} << 32 | edge);
  if (is_new) known->second = analysis::condition_for(program, formulas, subject, edge);
  return known->second;
}

}  // namespace feeler::analysis
