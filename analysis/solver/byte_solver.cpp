#include <algorithm>
#include <string_view>
#include <utility>

#include "analysis/solver/solver.hpp"

namespace feeler::analysis {
namespace {

constexpr std::string_view preferred = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ1234567890 \n";
/// A sweep costs 256 evaluations of each condition.
constexpr std::size_t most_sweeps = 6;

}  // namespace

std::uint8_t ByteSolver::choose(Variable variable, const ByteSet& allowed, std::uint8_t current) {
  if (allowed[current]) return current;
  if (variable == length_variable) {
    for (unsigned distance = 1;; ++distance) {
      if (current + distance < 256 && allowed[current + distance]) return current + distance;
      if (distance <= current && allowed[current - distance]) return current - distance;
    }
  }
  if (random_ == nullptr) {
    for (const char letter : preferred) {
      if (allowed[static_cast<std::uint8_t>(letter)]) return letter;
    }
  }
  auto value = static_cast<std::uint8_t>(random_ != nullptr ? random_->below(256) : '!');
  while (!allowed[value]) ++value;
  return value;
}

bool ByteSolver::holds(const Problem& problem, const Assignment& values) {
  return std::ranges::all_of(problem.conditions,
                             [&](Expr condition) { return formulas_.evaluate(condition, values) != 0; });
}

/// The last bytes are tried first: a check value follows what it checks.
bool ByteSolver::change_one_byte(const Problem& problem, Expr failing, Assignment& values) {
  const std::vector<Variable> variables = formulas_.variables_of(failing);
  for (std::size_t i = 0; i < std::min(variables.size(), most_sweeps); ++i) {
    const Variable variable = variables[variables.size() - 1 - i];
    ByteSet allowed = problem.domains.at(variable) & formulas_.satisfying(failing, variable, values);
    for (const Expr condition : problem.conditions) {
      if (allowed.none()) break;
      if (condition == failing) continue;
      if (variable >= formulas_[condition].lowest && variable <= formulas_[condition].highest) {
        allowed &= formulas_.satisfying(condition, variable, values);
      } else if (formulas_.evaluate(condition, values) == 0) {
        allowed.reset();
      }
    }
    if (allowed.none()) continue;
    values[variable] = choose(variable, allowed, values[variable]);
    return true;
  }
  return false;
}

Solution ByteSolver::solve(Problem problem) {
  std::vector<Expr> conjuncts;
  for (const Expr condition : problem.conditions) formulas_.add_conjuncts(condition, conjuncts);
  problem.conditions.clear();
  for (const Expr condition : conjuncts) {
    const Node node = formulas_[condition];
    if (node.is_constant()) {
      if (node.value == 0) return {Solution::Status::impossible};
    } else if (node.has_one_variable()) {
      problem.domains.at(node.lowest) &= formulas_.satisfying(condition);
    } else {
      problem.conditions.push_back(condition);
    }
  }
  for (const auto& [variable, allowed] : problem.domains) {
    if (allowed.none()) return {Solution::Status::impossible};
    problem.start[variable] = choose(variable, allowed, problem.start[variable]);
  }

  Assignment values = problem.start;
  const auto failing =
      std::ranges::find_if(problem.conditions, [&](Expr c) { return formulas_.evaluate(c, values) == 0; });
  if (failing == problem.conditions.end() || change_one_byte(problem, *failing, values)) {
    return {Solution::Status::solved, std::move(values)};
  }
  if (next_ == nullptr) return {Solution::Status::too_hard};

  Solution solution = next_->solve(problem);
  if (!solution) return solution;
  // Z3 changes bytes for no reason, and each change may break a part of the input that it knows nothing of.
  for (const auto& [variable, allowed] : problem.domains) {
    const std::uint8_t chosen = std::exchange(solution.values[variable], problem.start[variable]);
    if (chosen != problem.start[variable] && !holds(problem, solution.values))
      solution.values[variable] = chosen;
  }
  return solution;
}

}  // namespace feeler::analysis
