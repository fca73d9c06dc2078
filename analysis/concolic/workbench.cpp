#include "analysis/concolic/workbench.hpp"

#include <algorithm>

#include "analysis/counting/weights.hpp"

namespace feeler::analysis {
namespace {

constexpr std::size_t formula_memory = 200 << 20;
/// Z3 may have this much, and a third of the time beyond it.
constexpr Duration solver_allowance = 20s;

}  // namespace

Workbench::Workbench(const Program& subject, WorkbenchOptions given)
    : program(subject),
      options(std::move(given)),
      interpreter_(program, formulas),
      z3_(make_z3_solver(formulas, options.deadline)),
      quick_(formulas, nullptr),
      thorough_(formulas, z3_.get()) {
  for (EdgeId edge = 0; edge < program.edges.size(); ++edge) {
    covered_.push_back(program.function_of(edge).is_model ? Covered::yes : Covered::no);
  }
}

Run Workbench::run(ByteView input, Record record) {
  ++runs_;
  return interpreter_.run(input, record);
}

void Workbench::limit_memory() {
  if (formulas.memory() < formula_memory) return;
  formulas = Formulas();
  interpreter_.forget_formulas();
  conditions_.clear();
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
  keep(shorten(input, needed, Record::edges, [&](const Run& shorter) {
    const bool ends_alike = whole.fault ? shorter.fault && shorter.fault->at == whole.fault->at
                                        : coverage_of(shorter) >= coverage_of(whole);
    return ends_alike && std::ranges::all_of(
                             edges, [&](EdgeId edge) { return std::ranges::count(shorter.edges, edge) > 0; });
  }));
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
  if (!inputs_.insert(input).second) return;
  const Run again = run(input);
  Seed seed{input, 0, has_new_fault(again) ? again.fault : std::nullopt};
  if (seed.fault) faults_.insert(seed.fault->at);
  for (const EdgeId edge : new_edges_of(again)) {
    seed.new_edges += covered_[edge] == Covered::no ? 1 : 0;
    covered_[edge] = coverage_of(again);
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
