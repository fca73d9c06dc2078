// The conditions met so far along a run, and the part of them that bears on a goal.
#pragma once

#include <unordered_set>

#include "analysis/solver/solver.hpp"

namespace feeler::analysis {

class PathCondition {
 public:
  /// `values` is the run's own input, which meets every condition that is added.
  PathCondition(Formulas& formulas, Assignment values)
      : formulas_(formulas),
        values_(std::move(values)),
        limits_(values_.size(), ~ByteSet()),
        domains_(limits_),
        joint_with_(values_.size()) {}

  /// Holds in every problem, whatever its scope.
  void limit(Variable variable, const ByteSet& allowed);
  void add(Expr condition);

  /// A run may reach a goal by another way, so a goal that the whole path rules out is worth a try
  /// with less of it.
  enum class Scope { whole_path, single_bytes, goal_alone };
  Problem problem_for(Expr goal, Scope scope = Scope::whole_path);

  const ByteSet& domain_of(Variable variable) const { return domains_[variable]; }
  const Assignment& values() const { return values_; }

 private:
  /// A condition on several variables.
  struct Joint {
    Expr condition;
    std::vector<Variable> variables;
  };

  Formulas& formulas_;
  Assignment values_;
  std::vector<ByteSet> limits_, domains_;
  std::vector<Joint> joints_;
  std::unordered_set<Expr> known_joints_;
  std::vector<std::vector<std::size_t>> joint_with_;  ///< for each variable
};

}  // namespace feeler::analysis
