#include "analysis/concolic/quantities.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/concolic/resize.hpp"

namespace feeler::analysis {
namespace {

constexpr std::string_view decimal_digits = "0123456789";
constexpr std::string_view hex_digits = "0123456789abcdefABCDEF";
constexpr std::size_t most_decimal_digits = 19, most_hex_digits = 16;
constexpr long double too_large = 0x1p64L;
/// Of a loop that is solved one turn at a time: enough for each bit of the widest number.
constexpr std::size_t most_solved_turns = 64;

enum class Spelling : std::uint8_t { decimal, lower_hex, upper_hex };

std::size_t end_of_digits(ByteView input, std::size_t start, std::string_view digits) {
  return std::min(input.size(), input.find_first_not_of(digits, start));
}

std::optional<Bytes> change_decimal(const Bytes& input, std::size_t start, long double change) {
  std::size_t end = end_of_digits(input, start, decimal_digits);
  const bool is_whole = change == std::round(change);
  if (!is_whole && end < input.size() && input[end] == '.')
    end = end_of_digits(input, end + 1, decimal_digits);
  if (start > 0 && input[start - 1] == '-') --start;
  const long double value = std::strtold(input.substr(start, end - start).c_str(), nullptr) + change;
  if (std::abs(value) >= too_large) return std::nullopt;
  std::string text = fmt::format("{:.{}f}", value, is_whole ? 0 : 5);
  if (!is_whole) text.resize(std::max(text.find_last_not_of('0'), text.find('.') + 1) + 1);
  return Bytes(input).replace(start, end - start, text);
}

/// Hexadecimal fields often have a fixed width, so the number never gets shorter.
std::optional<Bytes> change_hex(const Bytes& input, std::size_t start, long double change, bool is_upper) {
  const std::size_t size = end_of_digits(input, start, hex_digits) - start;
  const long double value = std::stoull(input.substr(start, size), nullptr, 16) + change;
  if (value < 0 || value >= too_large) return std::nullopt;
  const auto whole = static_cast<std::uint64_t>(value);
  return Bytes(input).replace(
      start, size, is_upper ? fmt::format("{:0{}X}", whole, size) : fmt::format("{:0{}x}", whole, size));
}

void add_numbers(const Bytes& input, std::vector<Quantity>& all) {
  for (const Spelling spelling : {Spelling::decimal, Spelling::lower_hex, Spelling::upper_hex}) {
    const bool is_decimal = spelling == Spelling::decimal;
    const std::string_view digits = is_decimal ? decimal_digits : hex_digits;
    for (std::size_t start = input.find_first_of(digits); start != input.npos;) {
      const std::size_t end = end_of_digits(input, start, digits);
      const auto changed_by = [&input, start, spelling](long double change) {
        return spelling == Spelling::decimal
                   ? change_decimal(input, start, change)
                   : change_hex(input, start, change, spelling == Spelling::upper_hex);
      };
      if (end - start <= (is_decimal ? most_decimal_digits : most_hex_digits))
        all.push_back({start << 2 | static_cast<unsigned>(spelling), start, changed_by, is_decimal});
      start = input.find_first_of(digits, end);
    }
  }
}

/// What a loop's counter is compared with, or zero.
Expr bound_in(Formulas& formulas, Expr subject) {
  Node test = formulas[subject];
  if (test.op == Op::bit_xor && formulas[test.b].is_constant()) test = formulas[test.a];
  if (!is_comparison(test.op)) return 0;
  if (formulas[test.a].is_constant()) return test.b;
  return formulas[test.b].is_constant() ? test.a : formulas.binary(Op::sub, test.b, test.a);
}

std::uint64_t key_of_branch(const Decision& decision) {
  return std::uint64_t{decision.at} << 32 | decision.context;
}

/// An input for which the branch takes the edge `stay` so many times, and then `exit`.
std::optional<Bytes> solve_turns(Workbench& bench, Bytes input, std::uint64_t key, EdgeId stay, EdgeId exit,
                                 std::size_t wanted) {
  for (std::size_t n = 0; n <= most_solved_turns && bench.has_time(); ++n) {
    const Run run = bench.run(input, Record::decisions);
    std::size_t turns = 0;
    const auto last = std::ranges::find_if(run.decisions, [&](const Decision& decision) {
      return decision.edge != no_id && key_of_branch(decision) == key &&
             (decision.edge != stay || turns++ == wanted);
    });
    if (last == run.decisions.end()) break;
    if (last->edge == exit && turns == wanted) return input;
    Trail trail(bench, input, run);
    trail.walk_to(last - run.decisions.begin());
    const Expr other = bench.condition_for(last->subject, last->edge == stay ? exit : stay);
    const Solved solved = trail.solve(other, PathCondition::Scope::whole_path, true);
    if (!solved) break;
    input = solved.input;
  }
  return std::nullopt;
}

class LoopQuantities {
 public:
  LoopQuantities(Workbench& bench, const Bytes& input, const Run& run, std::vector<Quantity>& all)
      : bench_(bench), input_(input), run_(run), all_(all) {}

  void add() {
    std::map<std::uint64_t, std::vector<const Decision*>> branches;
    for (const Decision& decision : run_.decisions) {
      if (decision.kind == Decision::Kind::branch) branches[key_of_branch(decision)].push_back(&decision);
    }
    for (const auto& [key, turns] : branches) {
      if (turns.size() == 1 && !bench_.is_in_loop(bench_.program.edges[turns[0]->edge].from)) continue;
      if (turns.size() == 1 || last_byte_of(turns[0]) == last_byte_of(turns[1])) add_bound(key, *turns[0]);
      add_turns(key, turns);
      add_parts(key, turns);
    }
    // A size or a floating-point number has no formula either, but is made from one.
    for (const Concretion& made : run_.concretions) {
      if (made.subject != 0 &&
          (made.kind == Concretion::Kind::size || made.kind == Concretion::Kind::floating))
        add_solved(std::uint64_t{made.at} << 32, made.subject, made.decision, nullptr);
    }
  }

 private:
  /// As a variable.
  Variable last_byte_of(const Decision* decision) const { return bench_.formulas[decision->subject].highest; }

  void add_bound(std::uint64_t key, const Decision& first) {
    if (const Expr bound = bound_in(bench_.formulas, first.subject);
        bound != 0 && !bench_.formulas[bound].is_constant())
      add_solved(key, bound, &first - run_.decisions.data(), &first);
  }

  /// For a loop that wears one field down by other means than counting, such as shifts.
  void add_turns(std::uint64_t key, const std::vector<const Decision*>& turns) {
    const std::size_t count = turns.size() - 1;
    const EdgeId stay = turns[0]->edge, exit = turns[count]->edge;
    const Variable last = last_byte_of(turns[0]);
    if (count > most_solved_turns || stay == exit || last == length_variable ||
        last != last_byte_of(turns[count]))
      return;
    Formulas& formulas = bench_.formulas;
    const Expr first = bound_in(formulas, turns[0]->subject);
    const Expr second = bound_in(formulas, turns[1]->subject);
    if (first != 0 && second != 0 && formulas[first].width == formulas[second].width) {
      const Expr step = formulas.binary(Op::sub, first, second);
      if (formulas[step].is_constant()) return;
    }
    const auto changed_by = [&bench = bench_, &input = input_, key, stay, exit, count](long double change) {
      const long double wanted = count + change;
      return wanted < 0 || wanted > most_solved_turns
                 ? std::nullopt
                 : solve_turns(bench, input, key, stay, exit, static_cast<std::size_t>(wanted));
    };
    all_.push_back({~key, last - 1U, changed_by});
  }

  /// The solver changes the formula's value, and keeps the decisions before it.
  void add_solved(std::uint64_t key, Expr formula, std::size_t decisions, const Decision* test) {
    const auto changed_by = [&bench = bench_, &input = input_, &run = run_, formula, decisions,
                             test](long double change) -> std::optional<Bytes> {
      Trail trail(bench, input, run);
      trail.walk_to(decisions);
      const long double value = trail.value_of(formula) + change;
      if (value < 0 || value > mask_of(bench.formulas[formula].width)) return std::nullopt;
      const auto has_value = [&](Expr expr) {
        return bench.formulas.with_constant(Op::eq, expr, static_cast<std::uint64_t>(value));
      };
      const Solved solved = trail.solve(has_value(formula), PathCondition::Scope::whole_path, true);
      if (solved) return solved.input;
      if (test == nullptr || solved.status != Solution::Status::impossible) return std::nullopt;
      return solve_resized(bench, input, *test, [&](Expr subject) {
        const Expr bound = bound_in(bench.formulas, subject);
        return bound != 0 ? has_value(bound) : bench.formulas.constant(1, 0);
      });
    };
    const Variable last = bench_.formulas[formula].highest;
    all_.push_back({key, last == length_variable ? input_.size() : last - 1U, changed_by});
  }

  /// A part is what the loop reads from one time that the branch takes an edge to the next.
  void add_parts(std::uint64_t key, const std::vector<const Decision*>& turns) {
    std::map<EdgeId, std::vector<std::size_t>> positions;
    for (const Decision* turn : turns) {
      const Variable last = last_byte_of(turn);
      if (last == length_variable) continue;
      for (const EdgeId edge : {turn->edge, no_id}) {
        if (positions[edge].empty() || positions[edge].back() < last - 1U)
          positions[edge].push_back(last - 1U);
      }
    }
    for (const auto& [edge, starts] : positions) {
      add_part(key + edge, starts[0], starts.size() > 1 ? starts[1] - starts[0] : 1, false);
      if (const std::size_t n = starts.size(); n > 2)
        add_part(~key + edge, starts[n - 2], starts[n - 1] - starts[n - 2], true);
    }
  }

  /// A field shrinks by the parts after its first, or by those before its last.
  void add_part(std::uint64_t key, std::size_t start, std::size_t size, bool is_last) {
    if (start + size > input_.size()) return;
    if (!doubled_.insert(Bytes(input_).insert(start, input_, start, size)).second) return;
    const auto changed_by = [&input = input_, start, size, is_last,
                             max_len = bench_.options.max_len](long double change) -> std::optional<Bytes> {
      if (change * size > static_cast<long double>(max_len) - input.size()) return std::nullopt;
      if (-change * size > (is_last ? start + size : input.size() - start)) return std::nullopt;
      Bytes changed = input;
      if (change < 0) {
        const std::size_t removed = static_cast<std::size_t>(-change) * size;
        return changed.erase(is_last ? start + size - removed : start, removed);
      }
      for (auto n = static_cast<std::size_t>(change); n > 0; --n) changed.insert(start, input, start, size);
      return changed;
    };
    all_.push_back({key, start, changed_by});
  }

  Workbench& bench_;
  const Bytes& input_;
  const Run& run_;
  std::vector<Quantity>& all_;
  std::set<Bytes> doubled_;  ///< the input with one part twice; many branches find the same part
};

}  // namespace

std::vector<Quantity> quantities_of(Workbench& bench, const Bytes& input, const Run& run) {
  std::vector<Quantity> all;
  LoopQuantities(bench, input, run, all).add();
  add_numbers(input, all);
  return all;
}

}  // namespace feeler::analysis
