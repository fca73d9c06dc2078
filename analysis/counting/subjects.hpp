// The formula that a branch tests, taken alone: what it reads from memory, parameters and calls is
// unknown, and as wide as the place that it comes from.
#pragma once

#include <map>

#include "analysis/graph/graph.hpp"
#include "analysis/solver/formulas.hpp"

namespace feeler::analysis {

/// The value at an address inside a global, which may be no_id. Zero unless that is a constant of a fair
/// size.
Expr read_constant(const Program& program, Formulas& formulas, std::uint32_t global, Expr address,
                   unsigned width);
/// The global that a value points into, or no_id.
std::uint32_t global_at(const Program& program, const Node& value);

class Subjects {
 public:
  Subjects(const Program& program, const Graph& graph, Formulas& formulas);

  /// The condition of the block's branch, or the value that its switch is on.
  Expr of(BlockId block);

 private:
  struct Term {
    Expr expr;
    std::uint32_t global = no_id;  ///< the one that it points into
  };
  /// A function, with its arguments if it is being seen through.
  struct Scope {
    FunctionId function;
    std::vector<Term> arguments;
    std::map<Slot, Term> known;
  };
  struct Source {
    FunctionId function;
    Slot slot;
  };
  /// An int that only ever holds a char has 256 values.
  struct Range {
    unsigned width;
    Op extension = Op::zext;
  };

  void index_function(FunctionId id);
  Term term(Scope& scope, Slot slot, unsigned width, unsigned depth);
  Term compute_term(Scope& scope, const Instruction& code, unsigned depth);
  Term load(Term address, unsigned width);
  std::optional<Term> call(Scope& scope, const Instruction& code, unsigned width, unsigned depth);
  Expr comparison(Scope& scope, const Call& call, Builtin how, unsigned width);
  Range range_of(Source source, unsigned width, unsigned depth) const;
  Expr unknown(unsigned width);

  const Program& program_;
  const Graph& graph_;
  Formulas& formulas_;
  /// For each function and register: the instruction that sets it, and the registers that are copied into it.
  std::vector<std::vector<CodeId>> definitions_;
  std::vector<std::multimap<Slot, Source>> sources_;

  unsigned unknowns_ = 0;
  std::map<std::pair<Expr, unsigned>, Expr> loaded_;
};

}  // namespace feeler::analysis
