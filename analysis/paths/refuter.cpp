#include "analysis/paths/refuter.hpp"

#include <algorithm>

#include "analysis/counting/subjects.hpp"
#include "analysis/counting/weights.hpp"
#include "analysis/solver/path_condition.hpp"

namespace feeler::analysis {
namespace {

/// Each limit only loses proofs: what is left out is unknown.
constexpr std::size_t most_replayed_steps = 400;
constexpr std::size_t most_instructions = 50'000;
constexpr std::size_t most_cells = 200;
constexpr std::size_t most_conditions = 16;
constexpr std::size_t most_variables = 60'000;
constexpr std::size_t most_formula_bytes = 30 << 20;

class Replay {
 public:
  Replay(const Program& program, Writes& writes, Formulas& formulas, std::span<const Step> steps,
         std::span<const Concretion> concretions)
      : program_(program), writes_(writes), formulas_(formulas), steps_(steps) {
    for (const Concretion& concretion : concretions) concretions_[concretion.at] = &concretion;
  }

  Refutation run(Solver& solver) {
    start();
    for (std::size_t n = 0; next_ < steps_.size(); ++n) {
      if (n == most_instructions || variables_ > most_variables || !execute(program_.code[at_])) return {};
    }
    const Term goal = conditions_.back();
    conditions_.pop_back();
    PathCondition path(formulas_, Assignment(variables_));
    for (const Term& condition : conditions_) path.add(condition.expr);
    Problem problem = path.problem_for(goal.expr);
    problem.conditions.resize(std::min(problem.conditions.size(), most_conditions));
    return {solver.solve(problem).status == Solution::Status::impossible, formulas_[goal.expr].is_constant(),
            goal.culprit};
  }

 private:
  struct Term {
    Expr expr = 0;
    std::uint32_t global = no_id;  ///< the one that it points into
    const Concretion* culprit = nullptr;
  };
  struct Frame {
    CodeId call = no_id;
    bool has_steps = true;  ///< a function with no branch is seen through, even if the path passes over it
    std::unordered_map<Slot, Term> registers;
  };
  /// What is known to be in memory, at a formula plus a constant.
  struct Cell {
    Expr base;
    std::uint64_t offset;
    CodeId access;
    Term value;
  };

  void start() {
    frames_.emplace_back();
    at_ = program_.blocks[program_.functions[program_.entry].first_block].first;
    for (; next_ + most_replayed_steps < steps_.size() || (next_ > 0 && step().kind == Step::Kind::leave);
         ++next_) {
      if (step().kind == Step::Kind::enter) frames_.push_back({step().id});
      if (step().kind == Step::Kind::leave) frames_.pop_back();
    }
    if (next_ > 0) at_ = place_of(program_, step());
  }

  const Step& step() const { return steps_[next_]; }

  Expr unknown(unsigned width) {
    Expr value = formulas_.constant(width, 0);
    for (unsigned bit = 0; bit < width; bit += 8) {
      const Expr byte = formulas_.resize(formulas_.variable(variables_++), width);
      value = formulas_.either(value, formulas_.with_constant(Op::shl, byte, bit));
    }
    return value;
  }

  Term term(Slot slot, unsigned width) {
    if (slot < 0)
      return {formulas_.constant(width, program_.constants[~slot].bits), program_.constants[~slot].global};
    Term& known = frames_.back().registers[slot];
    if (known.expr == 0) known.expr = unknown(width);
    return {formulas_.resize(known.expr, width), known.global, known.culprit};
  }

  /// A term with no formula gets an unknown when it is first used.
  void set(Slot slot, Term value) {
    if (const auto made = concretions_.find(at_); made != concretions_.end())
      value.culprit = std::max(value.culprit, made->second, std::less());
    frames_.back().registers[slot] = value;
  }

  /// False where the replay cannot follow the steps.
  bool execute(const Instruction& code) {
    if (code.op == Op::call) return call(code);
    if (code.op == Op::leave) return leave(code);
    if (code.op == Op::branch || code.op == Op::multiway) return branch(code);
    if (code.op == Op::unreachable || code.op == Op::unsupported) return false;
    if (code.op == Op::jump) {
      follow(code.b);
      return true;
    }
    if (code.op == Op::assembly) {
      pass_over(code);
    } else if (code.op == Op::store) {
      store(code);
    } else if (code.op == Op::next_argument) {
      cells_.clear();
      set(code.out, {});
    } else {
      set(code.out, code.op == Op::load ? load(code) : compute_term(code));
    }
    ++at_;
    return true;
  }

  Term compute_term(const Instruction& code) {
    Term result;
    const auto operand = [&](Slot slot, unsigned width) {
      const Term value = term(slot, width);
      result.culprit = std::max(result.culprit, value.culprit, std::less());
      return value.expr;
    };
    if (is_binary(code.op)) {
      const Expr a = operand(code.a, code.from);
      result.expr = formulas_.binary(code.op, a, operand(code.b, code.from));
    } else if (is_cast(code.op)) {
      result.expr = formulas_.resize(operand(code.a, code.from), code.width, code.op);
    } else if (code.op == Op::select) {
      const Expr condition = operand(code.a, 1);
      const Expr yes = operand(code.b, code.width);
      result.expr = formulas_.select(condition, yes, operand(code.c, code.width));
    } else if (code.op == Op::move || code.op == Op::advance || code.op == Op::index) {
      result = term(code.a, code.width);
      const Expr count = code.op == Op::index
                             ? formulas_.resize(operand(code.b, code.from), code.width, Op::sext)
                             : formulas_.constant(code.width, 1);
      result.expr =
          formulas_.binary(Op::add, result.expr, formulas_.with_constant(Op::mul, count, code.number));
    } else if (is_floating(code.op)) {
      operand(code.a, code.from);
      operand(code.b, code.from);
    }
    return result;
  }

  Cell cell_at(Expr address) const {
    const Node& node = formulas_[address];
    if (node.is_constant()) return {0, node.value, at_};
    const bool has_offset = node.op == Op::add && formulas_[node.b].is_constant();
    return has_offset ? Cell{node.a, formulas_[node.b].value, at_} : Cell{address, 0, at_};
  }

  void remember(Cell cell) {
    if (cells_.size() == most_cells) cells_.erase(cells_.begin());
    cells_.push_back(cell);
  }

  Term load(const Instruction& code) {
    const Term address = term(code.a, program_.target.pointer_width);
    if (const Expr entry = read_constant(program_, formulas_, address.global, address.expr, code.width))
      return {entry, global_at(program_, formulas_[entry]), address.culprit};
    Cell cell = cell_at(address.expr);
    // A fixed address may be a register, even if it is not declared volatile.
    if (code.is_volatile || (cell.base == 0 && address.global == no_id)) return {};
    for (const Cell& known : cells_) {
      if (known.base == cell.base && known.offset == cell.offset &&
          formulas_[known.value.expr].width == code.width)
        return known.value;
    }
    cell.value = {unknown(code.width), no_id, address.culprit};
    remember(cell);
    return cell.value;
  }

  void store(const Instruction& code) {
    const unsigned pointer_width = program_.target.pointer_width;
    Cell cell = cell_at(term(code.a, pointer_width).expr);
    cell.value = term(code.b, code.width);
    std::erase_if(cells_, [&](const Cell& known) {
      if (known.base != cell.base) return writes_.may_change(at_, known.access);
      const std::int64_t distance = signed_value(known.offset - cell.offset, pointer_width);
      return distance < (code.width + 7) / 8 && -distance < (formulas_[known.value.expr].width + 7) / 8;
    });
    remember(cell);
  }

  void pass_over(const Instruction& code) {
    std::erase_if(cells_, [&](const Cell& known) { return writes_.may_change(at_, known.access); });
    for (std::size_t i = 0; i < program_.calls[code.number].results.size(); ++i)
      set(code.out + static_cast<Slot>(i), {});
  }

  bool call(const Instruction& code) {
    const Call& site = program_.calls[code.number];
    const bool is_step = frames_.back().has_steps && step().id == at_ &&
                         (step().kind == Step::Kind::enter || step().kind == Step::Kind::skip);
    const bool enters = is_step && step().kind == Step::Kind::enter;
    const FunctionId id = enters ? step().callee : site.callee;
    if (enters) {
      const Term pointer = term(code.a, program_.target.pointer_width);
      conditions_.push_back({site.callee != no_id
                                 ? formulas_.constant(1, 1)
                                 : formulas_.with_constant(Op::eq, pointer.expr, program_.address_of(id)),
                             no_id, pointer.culprit});
    }
    if (is_step) ++next_;
    if (!enters && (id == no_id || program_.functions[id].block_count != 1)) {
      pass_over(code);
      ++at_;
      return true;
    }
    const Function& callee = program_.functions[id];
    Frame frame{at_, enters};
    for (std::size_t i = 0; i < std::min(site.arguments.size(), callee.parameters.size()); ++i) {
      const Operand& argument = site.arguments[i];
      if (argument.by_value == 0)
        frame.registers[static_cast<Slot>(i)] = term(argument.slot, argument.type.width);
    }
    frames_.push_back(std::move(frame));
    at_ = program_.blocks[callee.first_block].first;
    return true;
  }

  bool leave(const Instruction& code) {
    if (frames_.size() == 1) return false;
    if (frames_.back().has_steps && steps_[next_++].kind != Step::Kind::leave) return false;
    std::vector<Term> results;
    for (const Operand& result : program_.results[code.number])
      results.push_back(term(result.slot, result.type.width));
    at_ = frames_.back().call;
    frames_.pop_back();
    const Instruction& site = program_.code[at_];
    results.resize(program_.calls[site.number].results.size());
    for (Slot out = site.out; const Term& result : results) set(out++, result);
    ++at_;
    return true;
  }

  bool branch(const Instruction& code) {
    if (step().kind != Step::Kind::edge || program_.source_of(step().id) != at_) return false;
    const Term subject = term(code.a, code.from);
    conditions_.push_back(
        {condition_for(program_, formulas_, subject.expr, step().id), no_id, subject.culprit});
    follow(steps_[next_++].id);
    return true;
  }

  /// A move does not know its width, so a constant is moved with all 64 bits, and a register that has no
  /// formula yet gets one of 64 bits. Each use takes the bits that it needs.
  void follow(EdgeId id) {
    const std::span<const Move> moves = program_.moves_of(program_.edges[id]);
    std::vector<Term> moved;
    for (const Move& move : moves) {
      const Term own = move.from >= 0 ? frames_.back().registers[move.from] : Term{};
      moved.push_back(own.expr != 0 ? own : term(move.from, 64));
    }
    for (std::size_t i = 0; i < moves.size(); ++i) frames_.back().registers[moves[i].to] = moved[i];
    at_ = program_.edges[id].start;
  }

  const Program& program_;
  Writes& writes_;
  Formulas& formulas_;
  std::span<const Step> steps_;
  std::unordered_map<CodeId, const Concretion*> concretions_;

  std::size_t next_ = 0;  ///< step
  CodeId at_ = 0;
  std::vector<Frame> frames_;
  std::vector<Cell> cells_;
  std::vector<Term> conditions_;
  std::size_t variables_ = 1;  ///< the solver treats the first as a length
};

}  // namespace

Refuter::Refuter(const Program& program, Time deadline)
    : program_(program), writes_(program), z3_(make_z3_solver(formulas_, deadline)) {}

Refutation Refuter::examine(std::span<const Step> steps, std::span<const Concretion> concretions) {
  if (formulas_.memory() > most_formula_bytes) formulas_ = Formulas();
  ByteSolver solver(formulas_, z3_.get());
  return Replay(program_, writes_, formulas_, steps, concretions).run(solver);
}

}  // namespace feeler::analysis
