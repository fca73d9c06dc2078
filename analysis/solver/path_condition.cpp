#include "analysis/solver/path_condition.hpp"

namespace feeler::analysis {

void PathCondition::limit(Variable variable, const ByteSet& allowed) {
  limits_[variable] &= allowed;
  domains_[variable] &= allowed;
}

void PathCondition::add(Expr condition) {
  const Node node = formulas_[condition];
  if (node.is_constant()) return;
  if (node.has_one_variable()) {
    domains_[node.lowest] &= formulas_.satisfying(condition);
  } else if (node.op == Op::bit_and) {
    add(node.a);
    add(node.b);
  } else if (known_joints_.insert(condition).second) {
    joints_.push_back({condition, formulas_.variables_of(condition)});
    for (const Variable variable : joints_.back().variables)
      joint_with_[variable].push_back(joints_.size() - 1);
  }
}

Problem PathCondition::problem_for(Expr goal, Scope scope) {
  Problem problem{.conditions = {goal}, .start = values_};
  std::vector<Variable> waiting = formulas_.variables_of(goal);
  std::vector<bool> taken(joints_.size());
  while (!waiting.empty()) {
    const Variable variable = waiting.back();
    waiting.pop_back();
    const ByteSet& allowed = scope == Scope::goal_alone ? limits_[variable] : domains_[variable];
    if (!problem.domains.emplace(variable, allowed).second || scope != Scope::whole_path) continue;
    for (const std::size_t index : joint_with_[variable]) {
      if (taken[index]) continue;
      taken[index] = true;
      problem.conditions.push_back(joints_[index].condition);
      waiting.insert(waiting.end(), joints_[index].variables.begin(), joints_[index].variables.end());
    }
  }
  return problem;
}

}  // namespace feeler::analysis
