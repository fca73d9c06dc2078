#include <z3++.h>

#include <algorithm>
#include <span>
#include <utility>

#include "analysis/solver/solver.hpp"

namespace feeler::analysis {
namespace {

/// In Z3's resource units; about a second.
constexpr unsigned effort = 3'000'000;
/// For the parts of Z3 that do not count their steps.
constexpr Duration longest_wait = 10s;
/// A fresh solver costs as much as fifty problems, but one that is kept grows.
constexpr unsigned problems_per_context = 500;

class Z3Context {
 public:
  Z3Context(Formulas& formulas, Duration timeout) : formulas_(formulas) {
    z3::params parameters(context_);
    parameters.set("rlimit", effort);
    parameters.set("timeout", static_cast<unsigned>(timeout / 1ms) + 1);
    parameters.set("ctrl_c", false);
    solver_.set(parameters);
  }

  Solution solve(const Problem& problem) {
    solver_.push();
    for (const Expr condition : problem.conditions)
      solver_.add(translate(condition) == context_.bv_val(1, 1));
    for (const auto& [variable, allowed] : problem.domains) {
      if (!allowed.all()) solver_.add(is_in(byte(variable), allowed));
    }
    const z3::check_result result = solver_.check();
    Solution solution{result == z3::unsat ? Solution::Status::impossible : Solution::Status::too_hard};
    if (result == z3::sat) {
      solution = {Solution::Status::solved, problem.start};
      const z3::model model = solver_.get_model();
      for (const auto& [variable, allowed] : problem.domains) {
        solution.values[variable] = model.eval(byte(variable), true).get_numeral_uint();
      }
    }
    solver_.pop();
    const std::uint64_t before = std::exchange(spent_, effort_so_far());
    solution.effort = spent_ - before;
    return solution;
  }

 private:
  std::uint64_t effort_so_far() const {
    const z3::stats stats = solver_.statistics();
    for (unsigned i = 0; i < stats.size(); ++i) {
      if (stats.key(i) == "rlimit count")
        return stats.is_uint(i) ? stats.uint_value(i) : static_cast<std::uint64_t>(stats.double_value(i));
    }
    return spent_;
  }

  z3::expr byte(Variable variable) {
    return context_.constant(context_.int_symbol(variable), context_.bv_sort(8));
  }
  z3::expr bit(const z3::expr& truth) { return z3::ite(truth, context_.bv_val(1, 1), context_.bv_val(0, 1)); }

  z3::expr is_in(const z3::expr& value, const ByteSet& allowed) {
    z3::expr any = context_.bool_val(false);
    for (unsigned low = 0; low < 256; ++low) {
      if (!allowed[low]) continue;
      unsigned high = low;
      while (high < 255 && allowed[high + 1]) ++high;
      any = any || (z3::uge(value, context_.bv_val(low, 8)) && z3::ule(value, context_.bv_val(high, 8)));
      low = high;
    }
    return any;
  }

  /// A decision tree on the index's bits, for the 2^bits entries from `first` on.
  z3::expr look_up(const Node& table, const z3::expr& index, std::size_t first, unsigned bits) {
    const std::vector<std::uint64_t>& entries = formulas_.entries_of(table);
    if (first >= entries.size()) return context_.bv_val(0, table.width);
    const bool is_inside = bits < 64 && std::size_t{1} << bits <= entries.size() - first;
    if (is_inside && std::ranges::all_of(std::span(entries).subspan(first, std::size_t{1} << bits),
                                         [&](std::uint64_t entry) { return entry == entries[first]; })) {
      return context_.bv_val(entries[first], table.width);
    }
    const z3::expr low = look_up(table, index, first, bits - 1);
    const z3::expr high = look_up(table, index, first + (std::size_t{1} << (bits - 1)), bits - 1);
    return z3::eq(low, high) ? low
                             : z3::ite(index.extract(bits - 1, bits - 1) == context_.bv_val(1, 1), high, low);
  }

  z3::expr translate_binary(Op op, const z3::expr& a, const z3::expr& b) {
    switch (op) {
      case Op::add:
        return a + b;
      case Op::sub:
        return a - b;
      case Op::mul:
        return a * b;
      case Op::udiv:
        return z3::udiv(a, b);
      case Op::sdiv:
        return a / b;
      case Op::urem:
        return z3::urem(a, b);
      case Op::srem:
        return z3::srem(a, b);
      case Op::shl:
        return z3::shl(a, b);
      case Op::lshr:
        return z3::lshr(a, b);
      case Op::ashr:
        return z3::ashr(a, b);
      case Op::bit_and:
        return a & b;
      case Op::bit_or:
        return a | b;
      case Op::bit_xor:
        return a ^ b;
      case Op::eq:
        return bit(a == b);
      case Op::ne:
        return bit(a != b);
      case Op::ult:
        return bit(z3::ult(a, b));
      case Op::ule:
        return bit(z3::ule(a, b));
      case Op::slt:
        return bit(a < b);
      default:
        return bit(a <= b);
    }
  }

  z3::expr translate_node(const Node& node, const std::unordered_map<Expr, z3::expr>& done) {
    if (node.op == Op::constant) return context_.bv_val(node.value, node.width);
    if (node.op == Op::variable) return byte(node.lowest);
    const z3::expr& a = done.at(node.a);
    const unsigned from = formulas_[node.a].width;
    switch (node.op) {
      case Op::zext:
        return z3::zext(a, node.width - from);
      case Op::sext:
        return z3::sext(a, node.width - from);
      case Op::trunc:
        return a.extract(node.width - 1, 0);
      case Op::select:
        return z3::ite(a == context_.bv_val(1, 1), done.at(node.b), done.at(node.c));
      case Op::table:
        return look_up(node, a, 0, from);
      default:
        return translate_binary(node.op, a, done.at(node.b));
    }
  }

  z3::expr translate(Expr expr) {
    std::unordered_map<Expr, z3::expr> done;
    for (const Expr part : formulas_.nodes_of(expr))
      done.emplace(part, translate_node(formulas_[part], done));
    return done.at(expr);
  }

  Formulas& formulas_;
  z3::context context_;
  z3::solver solver_{context_, z3::solver::simple()};
  std::uint64_t spent_ = 0;
};

class Z3Solver final : public Solver {
 public:
  Z3Solver(Formulas& formulas, Time deadline) : formulas_(formulas), deadline_(deadline) {}

  Solution solve(Problem problem) override {
    const Duration left = deadline_ - std::chrono::steady_clock::now();
    if (left <= 0s) return {Solution::Status::too_hard};
    if (!context_ || ++problems_ % problems_per_context == 0 || left < timeout_) {
      timeout_ = std::min(longest_wait, left / 2);
      context_ = std::make_unique<Z3Context>(formulas_, timeout_);
    }
    Solution solution{Solution::Status::too_hard};
    try {
      solution = context_->solve(problem);
    } catch (const z3::exception&) {
      solution.status = Solution::Status::too_hard;
    }
    if (solution.status == Solution::Status::too_hard) context_.reset();
    return solution;
  }

 private:
  Formulas& formulas_;
  Time deadline_;
  Duration timeout_{};
  std::unique_ptr<Z3Context> context_;
  unsigned problems_ = 0;
};

}  // namespace

std::unique_ptr<Solver> make_z3_solver(Formulas& formulas, Time deadline) {
  return std::make_unique<Z3Solver>(formulas, deadline);
}

}  // namespace feeler::analysis
