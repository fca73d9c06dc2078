#include "analysis/counting/weights.hpp"

#include "analysis/counting/counter.hpp"
#include "analysis/counting/subjects.hpp"

namespace feeler::analysis {

Expr condition_for(const Program& program, Formulas& formulas, Expr subject, EdgeId edge) {
  const Instruction& code = program.code[program.source_of(edge)];
  const bool is_first = edge == static_cast<EdgeId>(code.b);
  if (code.op == Op::branch) return is_first ? subject : formulas.negation(subject);
  Expr any = formulas.constant(1, 0);
  for (const Case& each : program.cases[code.number]) {
    if (is_first || each.edge == edge)
      any = formulas.either(any, formulas.with_constant(Op::eq, subject, each.value));
  }
  return is_first ? formulas.negation(any) : any;
}

Weights weigh_edges(const Program& program, const Graph& graph, Time deadline) {
  Formulas formulas;
  Subjects subjects(program, graph, formulas);
  Counter counter(formulas, deadline);
  Weights weights{std::vector<double>(program.edges.size(), 1)};
  for (BlockId id = 0; id < program.blocks.size(); ++id) {
    const Block& block = program.blocks[id];
    if (!graph.depends_on_input[id] || program.functions[block.function].is_model) continue;
    const Expr subject = subjects.of(id);
    bool is_exact = true;
    for (EdgeId edge = block.first_edge; edge < block.first_edge + block.edge_count; ++edge) {
      const Share share = counter.count(condition_for(program, formulas, subject, edge));
      weights.probability[edge] = share.value;
      is_exact = is_exact && share.is_exact;
    }
    ++(is_exact ? weights.counted : weights.estimated);
  }
  return weights;
}

}  // namespace feeler::analysis
