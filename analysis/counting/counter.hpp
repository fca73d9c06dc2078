// Model counting: the chance that random bytes satisfy a condition.
#pragma once

#include "analysis/solver/solver.hpp"
#include "base/time.hpp"

namespace feeler::analysis {

struct Share {
  double value;
  bool is_exact = true;
};

class Counter {
 public:
  /// After the deadline, conditions on more than one byte are only sampled.
  explicit Counter(Formulas& formulas, Time deadline = never)
      : formulas_(formulas), z3_(make_z3_solver(formulas, deadline)), deadline_(deadline) {}

  Share count(Expr condition);

 private:
  bool has_time() const { return std::chrono::steady_clock::now() < deadline_; }
  Share count_anew(Expr condition);
  Share estimate(Expr condition, const std::vector<Variable>& variables);
  Share count_rare(Expr condition, const std::vector<Variable>& variables);

  Formulas& formulas_;
  std::unique_ptr<Solver> z3_;
  Time deadline_;
  Random random_{1};
  std::unordered_map<Expr, Share> known_;
};

}  // namespace feeler::analysis
