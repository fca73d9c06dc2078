#include "analysis/concolic/resize.hpp"

#include <algorithm>
#include <cctype>

namespace feeler::analysis {
namespace {

/// Enough for the digits of 32 bits.
constexpr std::size_t most_resized_bytes = 10;

class Resizer {
 public:
  Resizer(Workbench& bench, const Decision& decision, EdgeId edge)
      : bench_(bench), decision_(decision), edge_(edge) {}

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
      if (more > 0 && attempt(longer) < variables.size() + more) break;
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
  /// Returns how many bytes the same branch now reads in the field; zero if it is not reached or too hard.
  std::size_t attempt(const Bytes& input) {
    if (input.size() > bench_.options.max_len || !bench_.has_time()) return 0;
    const Run run = bench_.run(input, Record::decisions);
    const auto found = std::ranges::find_if(run.decisions, [&](const Decision& other) {
      return other.at == decision_.at && other.context == decision_.context &&
             bench_.formulas[other.subject].highest >= first_;
    });
    if (found == run.decisions.end()) return 0;
    Trail trail(bench_, input, run);
    trail.walk_to(found - run.decisions.begin());
    const Solved solved =
        trail.solve(bench_.condition_for(found->subject, edge_), PathCondition::Scope::whole_path, true);
    if (solved) solution_ = solved.input;
    is_too_hard_ = solved.status == Solution::Status::too_hard;
    return is_too_hard_ ? 0 : bench_.formulas.variables_of(found->subject).size();
  }

  Workbench& bench_;
  const Decision& decision_;
  EdgeId edge_;
  Variable first_ = 0;
  bool is_too_hard_ = false;
  std::optional<Bytes> solution_;
};

}  // namespace

std::optional<Bytes> solve_resized(Workbench& bench, const Bytes& input, const Decision& decision,
                                   const Turn& turn) {
  // Where some value of the one byte would do, it is the path that is in the way, and not the length.
  if (bench.formulas[turn.condition].has_one_variable() && bench.formulas.satisfying(turn.condition).any())
    return std::nullopt;
  return Resizer(bench, decision, turn.edge).run(input);
}

}  // namespace feeler::analysis
