#include "analysis/concolic/trail.hpp"

#include <algorithm>

namespace feeler::analysis {
namespace {

Assignment assignment_of(ByteView input) {
  Assignment values(length_base(input.size()) + 256, filler);
  values[length_variable] = input.size() - length_base(input.size());
  std::ranges::copy(input, values.begin() + 1);
  return values;
}

}  // namespace

Trail::Trail(Workbench& bench, ByteView input, const Run& run)
    : bench_(bench),
      run_(run),
      length_base_(length_base(input.size())),
      path_(bench.formulas, assignment_of(input)) {
  path_.limit(length_variable,
              ~ByteSet() >> (255 - std::min<std::size_t>(255, bench.options.max_len - length_base_)));
}

void Trail::walk_to(std::size_t decision) {
  for (; walked_ < decision; ++walked_) {
    const Decision& made = run_.decisions[walked_];
    if (made.kind == Decision::Kind::branch) path_.add(bench_.condition_for(made.subject, made.edge));
    if (made.kind == Decision::Kind::pointer)
      path_.add(bench_.formulas.with_constant(Op::eq, made.subject, made.value));
  }
}

void Trail::keep_byte(std::size_t position) {
  path_.limit(position + 1, ByteSet().set(path_.values()[position + 1]));
}

std::vector<Turn> Trail::turns_at(const Decision& decision) {
  Formulas& formulas = bench_.formulas;
  std::vector<Turn> turns;
  if (decision.kind == Decision::Kind::check) {
    turns.push_back({formulas.negation(decision.subject), no_id, 0});
  } else if (decision.kind == Decision::Kind::pointer) {
    std::set<Address> targets;
    if (const Node node = formulas[decision.subject]; node.op == Op::table) {
      targets.insert(formulas.entries_of(node).begin(), formulas.entries_of(node).end());
    } else {
      for (const Address target : formulas.sweep(decision.subject, node.highest, path_.values()))
        targets.insert(target);
    }
    const bool is_call = bench_.program.calls[bench_.program.code[decision.at].number].callee == no_id;
    for (const Address target : targets) {
      if (target == decision.value || target == 0 || (is_call && !bench_.program.function_at(target)))
        continue;
      turns.push_back({formulas.with_constant(Op::eq, decision.subject, target), no_id, target});
    }
  } else {
    const Block& block = bench_.program.blocks[bench_.program.edges[decision.edge].from];
    for (EdgeId edge = block.first_edge; edge < block.first_edge + block.edge_count; ++edge) {
      if (edge != decision.edge) turns.push_back({bench_.condition_for(decision.subject, edge), edge, edge});
    }
  }
  return turns;
}

bool Trail::may_allow(Expr condition) {
  const Node& node = bench_.formulas[condition];
  if (node.is_constant()) return node.value != 0;
  return !node.has_one_variable() ||
         (path_.domain_of(node.lowest) & bench_.formulas.satisfying(condition)).any();
}

Solved Trail::solve(Expr goal, PathCondition::Scope scope, bool try_hard) {
  const Problem problem = path_.problem_for(goal, scope);
  const Solution solution = bench_.solve(problem, try_hard);
  if (!solution) return {solution.status, {}, problem.domains.contains(length_variable)};
  Bytes input(view_of(&solution.values[1], length_base_ + solution.values[length_variable]));
  // A NUL that the solver chose ends a string.
  if (bench_.program.entry_kind == EntryKind::string) input.resize(std::min(input.size(), input.find('\0')));
  return {solution.status, std::move(input)};
}

}  // namespace feeler::analysis
