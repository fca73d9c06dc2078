// The solver seam, and its two layers: sets of bytes settle most problems, and Z3 gets the rest.
#pragma once

#include <memory>

#include "analysis/solver/formulas.hpp"
#include "base/random.hpp"
#include "base/time.hpp"

namespace feeler::analysis {

/// The input's length is a variable too. Input byte i is variable i + 1.
inline constexpr Variable length_variable = 0;

struct Problem {
  std::vector<Expr> conditions;  ///< the first is the goal, which `start` is expected to miss
  /// The values allowed for every variable of the conditions.
  std::map<Variable, ByteSet> domains;
  /// A solution keeps as much of it as it can.
  Assignment start;
};

struct Solution {
  enum class Status { solved, impossible, too_hard } status;
  Assignment values;
  std::uint64_t effort = 0;  ///< in Z3's resource units, if it was asked

  explicit operator bool() const { return status == Status::solved; }
};

class Solver {
 public:
  virtual ~Solver() = default;
  virtual Solution solve(Problem problem) = 0;
};

/// Its effort for each problem is counted in steps, so results do not depend on the machine's load.
std::unique_ptr<Solver> make_z3_solver(Formulas& formulas, Time deadline = never);

/// Solves conditions on single bytes, and those that a change of one byte meets. Passes the others to
/// `next`, or with none calls them too hard.
class ByteSolver final : public Solver {
 public:
  ByteSolver(Formulas& formulas, Solver* next) : formulas_(formulas), next_(next) {}
  Solution solve(Problem problem) override;

  /// A byte that must change becomes a letter, or else printable; with `random`, any that fits.
  void choose_with(Random* random) { random_ = random; }

 private:
  std::uint8_t choose(Variable variable, const ByteSet& allowed, std::uint8_t current);
  bool holds(const Problem& problem, const Assignment& values);
  bool change_one_byte(const Problem& problem, Expr failing, Assignment& values);

  Formulas& formulas_;
  Solver* next_;
  Random* random_ = nullptr;
};

}  // namespace feeler::analysis
