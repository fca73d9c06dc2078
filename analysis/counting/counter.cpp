#include "analysis/counting/counter.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/counting/diagram.hpp"

namespace feeler::analysis {
namespace {

constexpr unsigned samples = 2048;
/// With fewer hits than this, sampling says only that the condition is rare.
constexpr unsigned enough_hits = 16;
constexpr unsigned most_models = 8;

}  // namespace

Share Counter::count(Expr condition) {
  if (const auto known = known_.find(condition); known != known_.end()) return known->second;
  const Share share = count_anew(condition);
  return known_[condition] = share;
}

Share Counter::count_anew(Expr condition) {
  const Node node = formulas_[condition];
  if (node.is_constant()) return {static_cast<double>(node.value)};
  if (node.has_one_variable()) return {static_cast<double>(formulas_.satisfying(condition).count()) / 256};
  const std::vector<Variable> variables = formulas_.variables_of(condition);
  if (!has_time()) return estimate(condition, variables);
  if (const auto share = count_by_diagram(formulas_, condition)) return {*share};
  if (variables.size() > 2) return estimate(condition, variables);

  Assignment values(node.highest + 1);
  std::size_t models = 0;
  for (unsigned value = 0; value < 256; ++value) {
    values[node.highest] = value;
    models += formulas_.satisfying(condition, node.lowest, values).count();
  }
  return {static_cast<double>(models) / 65536};
}

Share Counter::estimate(Expr condition, const std::vector<Variable>& variables) {
  Assignment values(variables.back() + 1);
  unsigned hits = 0;
  for (unsigned i = 0; i < samples; ++i) {
    for (const Variable variable : variables) values[variable] = random_.below(256);
    hits += formulas_.evaluate(condition, values);
  }
  if (hits < enough_hits && has_time()) return count_rare(condition, variables);
  return {(hits + 0.5) / (samples + 1), false};
}

Share Counter::count_rare(Expr condition, const std::vector<Variable>& variables) {
  Problem problem{.conditions = {condition}, .start = Assignment(variables.back() + 1)};
  for (const Variable variable : variables) problem.domains[variable].set();
  const double one_model = std::pow(256.0, -static_cast<double>(variables.size()));

  // A few models can be listed.
  Problem others = problem;
  for (unsigned models = 0; models <= most_models && has_time(); ++models) {
    const Solution solution = z3_->solve(others);
    if (solution.status == Solution::Status::impossible) return {models * one_model};
    if (!solution) return {std::max(models, 1U) * one_model, false};
    Expr differs = formulas_.constant(1, 0);
    for (const Variable variable : variables) {
      differs = formulas_.either(
          differs, formulas_.with_constant(Op::ne, formulas_.variable(variable), solution.values[variable]));
    }
    others.conditions.push_back(differs);
  }
  // Each byte that can be pinned to a random value stands for 256 times as many.
  double share = one_model;
  for (const Variable variable : variables) {
    ByteSet& domain = problem.domains[variable];
    domain.reset().set(random_.below(256));
    if (has_time() && z3_->solve(problem)) {
      share *= 256;
    } else {
      domain.set();
    }
  }
  return {std::clamp(share, std::min(most_models * one_model, 1.0 / samples), 1.0 * enough_hits / samples),
          false};
}

}  // namespace feeler::analysis
