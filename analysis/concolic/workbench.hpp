// What the concolic searches share: the interpreter, the solvers, the time, and the seeds so far.
#pragma once

#include <functional>
#include <set>

#include "analysis/interpreter/interpreter.hpp"
#include "analysis/solver/path_condition.hpp"
#include "base/time.hpp"

namespace feeler::analysis {

/// Where nothing asks for another byte. A letter makes names, and the same one makes them match.
inline constexpr char filler = 'a';

/// The moment when one `parts`-th of the time that is left has passed.
inline Time share_of(Time deadline, std::size_t parts) {
  const Time now = std::chrono::steady_clock::now();
  return deadline == never ? never : now + (deadline - now) / static_cast<std::int64_t>(parts);
}

struct Seed {
  Bytes input;
  std::size_t new_edges;
  std::optional<Fault> fault;  ///< if it is the first to show it
};

struct WorkbenchOptions {
  std::size_t max_len = 256;
  Time deadline = never;
  std::function<void(const Seed&)> on_seed = [](const Seed&) {};
  /// Called before each run; false ends the search.
  std::function<bool()> may_go_on = [] { return true; };
};

class Workbench {
 public:
  Workbench(const Program& subject, WorkbenchOptions given);

  const Program& program;
  const WorkbenchOptions options;
  Formulas formulas;

  bool has_time() const { return std::chrono::steady_clock::now() < options.deadline && options.may_go_on(); }
  Run run(ByteView input, Record record = Record::edges);
  /// Formulas are only ever added, so call this between searches; true if it has made every Expr
  /// invalid.
  bool limit_memory();

  /// If the run shows a new edge or fault, the shortest start of `input` that shows it too becomes a
  /// seed. `needed` is a guess at its length.
  bool keep_if_new(ByteView input, const Run& whole, std::size_t needed = 1);
  /// The shortest start of `input` whose run `is_good`, which that of the whole must be.
  Bytes shorten(ByteView input, std::size_t needed, Record record,
                const std::function<bool(const Run&)>& is_good);
  /// Runs it once more, to count what it really reaches. A duplicate is dropped.
  void keep(const Bytes& input);

  /// Z3 is asked only if `try_hard`, and only while it has had less than its share of the time.
  Solution solve(const Problem& problem, bool try_hard);
  /// Z3 is not asked for ever about a place where it fails.
  bool is_worth_solving(CodeId at) const;
  void note_too_hard(CodeId at) { failures_[at] += 2; }
  void note_impossible(CodeId at) { ++failures_[at]; }
  void choose_bytes_with(Random* random);
  void set_flags_raised(bool raised) { interpreter_.set_flags_raised(raised); }
  /// The same as the function of that name, remembered.
  Expr condition_for(Expr subject, EdgeId edge);

  bool is_covered(EdgeId edge) const { return covered_[edge] != Covered::no; }
  /// Whether the seeds show every outcome of the branch that this comparison or switch decides.
  bool is_settled(CodeId at) const { return interpreter_.is_settled(at); }
  bool is_in_loop(BlockId block) const { return is_in_loop_[block]; }
  /// Whether any run so far has branched on the input's bytes.
  bool has_met_decision() const { return has_met_decision_; }
  const std::vector<Seed>& seeds() const { return seeds_; }
  std::size_t covered_count() const { return covered_count_; }
  std::uint64_t runs() const { return runs_; }
  /// The cost of all runs and of Z3, in edges taken by a run that records nothing else. Unlike time, it is
  /// the same on every machine.
  std::uint64_t work() const { return work_; }
  std::vector<Assumption> assumptions() const { return interpreter_.assumptions(); }

 private:
  /// A fuzzer drops a seed that crashes, so an edge that only such a seed reaches still needs one.
  enum class Covered : std::uint8_t { no, by_failing_run, yes };

  void keep(const Bytes& input, const Run& whole);
  void settle_if_covered(BlockId id);
  static Covered coverage_of(const Run& run);
  std::vector<EdgeId> new_edges_of(const Run& run) const;
  bool has_new_fault(const Run& run) const { return run.fault && !faults_.contains(run.fault->at); }

  Interpreter interpreter_;
  std::unique_ptr<Solver> z3_;
  ByteSolver quick_, thorough_;
  Time start_ = std::chrono::steady_clock::now();
  Duration solving_{};
  std::unordered_map<std::uint64_t, Expr> conditions_;

  std::vector<Covered> covered_;  ///< for each edge; the C library's count as covered from the start
  std::size_t covered_count_ = 0;
  std::set<CodeId> faults_;
  std::vector<Seed> seeds_;
  std::set<Bytes> inputs_;
  std::vector<bool> is_in_loop_;
  std::vector<unsigned> failures_;  ///< for each instruction
  bool has_met_decision_ = false;
  std::uint64_t runs_ = 0, work_ = 0;
};

}  // namespace feeler::analysis
