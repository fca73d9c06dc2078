#include "analysis/concolic/resize.hpp"

#include <algorithm>
#include <cctype>

namespace feeler::analysis {
namespace {

/// Enough for the digits of 32 bits.
constexpr std::size_t most_resized_bytes = 10;
/// The size of a formula that compares a byte as it is.
constexpr unsigned largest_plain_test = 6;
/// The digit ten is '0' + 10 to code that has taken it for one of 0 to 9.
constexpr unsigned hex_digit_count = 16;

class Resizer {
 public:
  Resizer(Workbench& bench, const Decision& decision, const GoalOf& goal_of)
      : bench_(bench), decision_(decision), goal_of_(goal_of) {}

  std::optional<Bytes> run(const Bytes& input) {
    const std::vector<Variable> variables = bench_.formulas.variables_of(decision_.subject);
    if (variables.front() == length_variable) return std::nullopt;
    first_ = variables.front();
    const std::size_t start = first_ - 1;
    const std::size_t last = variables.back() - 1;

    // Repeating a byte helps only if the branch then reads more bytes.
    const bool is_number = std::isdigit(byte_at(input, start)) != 0;
    for (std::size_t more = 0; more <= most_resized_bytes && !solution_; ++more) {
      const Bytes longer = Bytes(input).insert(last, more, input[last]);
      if (attempt(longer) < variables.size() + more) break;
      if (is_number && !solution_) attempt(Bytes(longer).insert(start, 1, '-'));
    }
    std::size_t end = last + 1;
    while (end < input.size() && std::isalnum(byte_at(input, end)) != 0) ++end;
    for (std::size_t kept = 1;
         kept < std::min(variables.size(), most_resized_bytes) && !solution_ && !is_too_hard_; ++kept) {
      attempt(Bytes(input).erase(start + kept, end - start - kept));
    }
    return solution_;
  }

 private:
  /// The same decision in another run, or null.
  const Decision* find_in(const Run& run) const {
    const auto found = std::ranges::find_if(run.decisions, [&](const Decision& other) {
      return other.at == decision_.at && other.context == decision_.context && other.kind == decision_.kind &&
             bench_.formulas[other.subject].highest >= first_;
    });
    return found == run.decisions.end() ? nullptr : &*found;
  }

  /// Returns how many bytes the same branch now reads in the field; zero if it is not reached or too hard.
  std::size_t attempt(const Bytes& input) {
    if (input.size() > bench_.options.max_len || !bench_.has_time()) return 0;
    const Run run = bench_.run(input, Record::decisions);
    const Decision* found = find_in(run);
    if (found == nullptr) return 0;
    Trail trail(bench_, input, run);
    trail.walk_to(found - run.decisions.data());
    const Solved solved = trail.solve(goal_of_(found->subject), PathCondition::Scope::whole_path, true);
    if (solved) solution_ = solved.input;
    is_too_hard_ = solved.status == Solution::Status::too_hard;
    if (is_too_hard_) return 0;
    const std::vector<Variable> variables = bench_.formulas.variables_of(found->subject);
    if (!solved) attempt_in_hex(input, variables);
    return variables.size();
  }

  /// Solves as if the sixteen digits were consecutive characters, and then spells the last six as letters.
  void attempt_in_hex(Bytes input, const std::vector<Variable>& variables) {
    for (const Variable variable : variables) {
      if (variable == length_variable || std::isxdigit(byte_at(input, variable - 1)) == 0) return;
      input[variable - 1] = '1';
    }
    const Run run = bench_.run(input, Record::decisions);
    const Decision* found = find_in(run);
    if (found == nullptr) return;
    Trail trail(bench_, input, run);
    for (const Variable variable : variables)
      trail.limit_byte(variable - 1, ByteSet(mask_of(hex_digit_count)) << '0');
    const Solved solved = trail.solve(goal_of_(found->subject), PathCondition::Scope::goal_alone, true);
    if (!solved || solved.input.size() != input.size()) return;
    for (const std::string_view digits : {"0123456789ABCDEF", "0123456789abcdef"}) {
      for (const Variable variable : variables)
        input[variable - 1] = digits[byte_at(solved.input, variable - 1) % hex_digit_count];
      const Run spelled = bench_.run(input, Record::decisions);
      const Decision* again = find_in(spelled);
      if (again == nullptr || Trail(bench_, input, spelled).value_of(goal_of_(again->subject)) == 0) continue;
      solution_ = input;
      return;
    }
  }

  Workbench& bench_;
  const Decision& decision_;
  const GoalOf& goal_of_;
  Variable first_ = 0;
  bool is_too_hard_ = false;
  std::optional<Bytes> solution_;
};

}  // namespace

std::optional<Bytes> solve_resized(Workbench& bench, const Bytes& input, const Decision& decision,
                                   const GoalOf& goal_of) {
  // Where some value of the one byte would do, it is the path that is in the way, and not the length. The
  // exception is a digit, which may have been read as one of too few.
  const Expr goal = goal_of(decision.subject);
  const Node node = bench.formulas[goal];
  if (node.has_one_variable() && bench.formulas.satisfying(goal).any() &&
      (node.lowest == length_variable || std::isxdigit(byte_at(input, node.lowest - 1)) == 0 ||
       bench.formulas[decision.subject].size <= largest_plain_test))
    return std::nullopt;
  return Resizer(bench, decision, goal_of).run(input);
}

}  // namespace feeler::analysis
