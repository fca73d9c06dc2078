// Walks along the decisions of one run, and solves for inputs that leave it.
#pragma once

#include "analysis/concolic/workbench.hpp"

namespace feeler::analysis {

/// Another outcome of a decision.
struct Turn {
  Expr condition;
  EdgeId edge;            ///< no_id, unless the decision is a branch
  std::uint64_t outcome;  ///< tells it from the decision's other turns, in any run
};

struct Solved {
  Solution::Status status;
  Bytes input;
  /// If it is impossible: only lengths up to the limit, and near the present one, were ruled out.
  bool depends_on_length = false;

  explicit operator bool() const { return status == Solution::Status::solved; }
};

class Trail {
 public:
  /// `run` is that of `input`, with its decisions, and must outlive this.
  Trail(Workbench& bench, ByteView input, const Run& run);

  /// From now on solutions keep the outcomes of the decisions before this one. It only moves forward.
  void walk_to(std::size_t decision);
  /// The same, but this decision may come out otherwise.
  void pass_over(std::size_t decision) {
    walk_to(decision);
    ++walked_;
  }
  void keep_byte(std::size_t position);
  void limit_byte(std::size_t position, const ByteSet& allowed) { path_.limit(position + 1, allowed); }
  /// For the run's own input.
  std::uint64_t value_of(Expr expr) { return bench_.formulas.evaluate(expr, path_.values()); }

  std::vector<Turn> turns_at(const Decision& decision);
  /// A quick test: false if single bytes alone rule the condition out.
  bool may_allow(Expr condition);
  Solved solve(Expr goal, PathCondition::Scope scope, bool try_hard);

 private:
  Workbench& bench_;
  const Run& run_;
  std::size_t length_base_;
  PathCondition path_;
  std::size_t walked_ = 0;
};

}  // namespace feeler::analysis
