#include "analysis/interpreter/interpreter.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/solver/solver.hpp"

namespace feeler::analysis {
namespace {

/// Limits count edges, of about five instructions each.
constexpr std::uint64_t run_limit = 1'000'000;
constexpr std::uint64_t setup_limit = 50'000'000;
constexpr std::size_t register_count = 1 << 18;
constexpr std::size_t most_decisions = 20'000;
constexpr std::size_t most_concretions = 4000;
/// A hash of the input outgrows this in a few rounds, and is then a plain number.
constexpr unsigned largest_formula = 2000;
/// A loop that turns as often as a field says would build millions, and none of them new in kind.
constexpr std::size_t formulas_per_run = 30'000, formulas_per_byte = 300;

}  // namespace

Interpreter::Interpreter(const Program& program, Formulas& formulas)
    : program_(program),
      formulas_(formulas),
      memory_(program),
      register_file_(register_count),
      is_taken_(program.edges.size()),
      is_settled_(program.code.size()) {
  for (const Constant& constant : program.constants) {
    constants_.push_back(
        {constant.bits, 0,
         constant.global == no_id ? 0 : memory_.offset_of(program.globals[constant.global].address)});
  }
  std::ranges::reverse(constants_);
  constants_end_ = constants_.data() + constants_.size();
  for (std::size_t i = 0; i < program.globals.size(); ++i) {
    if (!program.globals[i].is_defined)
      environment_.assume(i, {Assumption::Kind::variable, program.globals[i].name, ""});
  }
  step_limit_ = setup_limit;
  for (const FunctionId function : program.setup) {
    memory_.restore();
    // LLVMFuzzerInitialize() takes pointers to argc and argv.
    const Value zeros = pointer_to(memory_.allocate(16));
    start(function, {zeros, zeros}, Record::events);
    if (!run_.concretions.empty()) concretion_in_setup_ = {run_.concretions[0].kind, run_.concretions[0].at};
    if (run_.ending != Run::Ending::returned) {
      const std::string why = run_.fault ? ": " + run_.fault->what : "";
      assume(Assumption::Kind::unsupported, at_, program.functions[function].name + " did not return" + why);
    }
    memory_.save();
  }
  step_limit_ = run_limit;
}

Run Interpreter::run(ByteView input, Record record) {
  memory_.restore();
  formulas_left_ = formulas_per_run + formulas_per_byte * input.size();
  start(program_.entry, entry_arguments(input, record), record);
  return std::move(run_);
}

std::vector<Interpreter::Value> Interpreter::entry_arguments(ByteView input, Record record) {
  const EntryKind kind = program_.entry_kind;
  const unsigned width = program_.target.pointer_width;
  const bool is_terminated = kind != EntryKind::buffer_and_size && kind != EntryKind::size_and_buffer;
  input_ = memory_.allocate(input.size() + (is_terminated ? 1 : 0));
  if (input_ == 0)
    throw std::runtime_error("the input does not fit into the device's memory; lower --max-len");
  std::ranges::copy(input, memory_.overwrite(input_, input.size()));
  input_size_ = {input.size()};
  if (record >= Record::decisions) {
    Shadow* shadows = memory_.overwrite_shadows(input_, input.size());
    for (std::size_t i = 0; i < input.size(); ++i) shadows[i] = shadow_of(formulas_.variable(i + 1), 0);
    input_size_.expr = formulas_.with_constant(
        Op::add, formulas_.resize(formulas_.variable(length_variable), width), length_base(input.size()));
  }

  std::vector<Value> arguments;
  if (const std::size_t size = program_.functions[program_.entry].result_size)
    arguments.push_back(pointer_to(memory_.allocate(size)));
  if (kind == EntryKind::size_and_buffer) arguments.push_back(input_size_);
  if (kind != EntryKind::main_stdin && kind != EntryKind::main_argument) {
    arguments.insert(arguments.end(), {pointer_to(input_), input_size_});
    return arguments;
  }
  const unsigned size = program_.target.pointer_size();
  const Offset list = memory_.allocate(3 * size);
  const Offset name = memory_.allocate(2);
  *memory_.overwrite(name, 1) = 'a';
  const bool takes_input = kind == EntryKind::main_argument;
  program_.target.encode(memory_.overwrite(list, size), size, memory_.address_of(name));
  if (takes_input)
    program_.target.encode(memory_.overwrite(list + size, size), size, memory_.address_of(input_));
  return {{takes_input ? 2U : 1U}, pointer_to(list), pointer_to(memory_.allocate(size))};
}

void Interpreter::start(FunctionId function, std::vector<Value> arguments, Record record) {
  run_ = {};
  record_ = record;
  if (concretion_in_setup_ && builds_formulas()) run_.concretions.push_back(*concretion_in_setup_);
  entries_read_ = entries_written_ = 0;
  frames_.clear();
  jump_buffers_.clear();
  environment_.start_run();
  arguments_ = std::move(arguments);
  try {
    enter(function, {}, no_id);
    record == Record::edges ? execute<false>() : execute<true>();
  } catch (const Stop&) {
    frames_.clear();
  }
  for (const EdgeId edge : run_.edges) is_taken_[edge] = 0;
}

// The hot loop. Each case does the concrete work itself, and leaves formulas to other functions. Most runs
// record only their edges, and get a copy of the loop that looks for nothing else.
template <bool is_recording>
void Interpreter::execute() {
  const Instruction* const program = program_.code.data();
  const std::uint64_t pointer_mask = mask_of(program_.target.pointer_width);
  for (CodeId at = at_;;) {
    at_ = at;
    const Instruction& code = program[at];
    const Value& a = value(code.a);
    const auto finish = [&](const Value& b, std::uint64_t bits, Offset origin) {
      Value result{bits, 0, origin};
      if (is_recording && (a.expr | b.expr) != 0) result.expr = formula_for(code, a, b);
      registers_[code.out] = result;
    };
#define BINARY(name)                                                                    \
  case Op::name:                                                                        \
    if (is_recording && is_comparison(Op::name) && record_ == Record::comparisons)      \
      note_integers(code.from, a.bits, value(code.b).bits);                             \
    finish(value(code.b), compute(Op::name, code.from, a.bits, value(code.b).bits), 0); \
    break
    switch (code.op) {
      BINARY(add);
      BINARY(sub);
      BINARY(mul);
      BINARY(shl);
      BINARY(lshr);
      BINARY(ashr);
      BINARY(bit_and);
      BINARY(bit_or);
      BINARY(bit_xor);
      BINARY(eq);
      BINARY(ne);
      BINARY(ult);
      BINARY(ule);
      BINARY(slt);
      BINARY(sle);
#undef BINARY
      case Op::udiv:
      case Op::sdiv:
      case Op::urem:
      case Op::srem:
        check_division(value(code.b));
        finish(value(code.b), compute(code.op, code.from, a.bits, value(code.b).bits), 0);
        break;
      case Op::zext:
      case Op::sext:
      case Op::trunc:
        finish({}, convert(code.op, code.from, code.width, a.bits), a.origin >= read_from ? a.origin : 0);
        break;
      case Op::move:
        registers_[code.out] = a;
        break;
      case Op::advance:
        finish({}, (a.bits + code.number) & pointer_mask, a.origin);
        break;
      case Op::index: {
        const Value& b = value(code.b);
        finish(b, (a.bits + signed_value(b.bits, code.from) * code.number) & pointer_mask, a.origin);
        break;
      }
      case Op::select:
        registers_[code.out] = choose(a, code.width, value(code.b), value(code.c));
        break;
      case Op::load:
        registers_[code.out] = is_recording ? load(code, a) : load_plainly(code, a);
        break;
      case Op::store:
        store(a, code.width, value(code.b));
        break;
      case Op::allocate:
        note_concrete(Concretion::Kind::size, a);
        registers_[code.out] = pointer_to(push(a.bits * code.number));
        break;
      case Op::next_argument:
        registers_[code.out] = next_argument(code);
        break;
      case Op::assembly:
        assume(Assumption::Kind::assembly, at_, "inline assembly");
        give_defaults(code);
        break;
      case Op::call:
        call(code);
        at = at_;
        continue;
      case Op::jump:
        at = follow(code.b);
        continue;
      case Op::branch:
        at = follow(is_recording ? choose_edge(code, a) : code.b + (a.bits == 0 ? 1 : 0));
        continue;
      case Op::multiway:
        at = follow(choose_edge(code, a));
        continue;
      case Op::leave:
        if (!leave(code)) return;
        at = at_;
        break;
      case Op::unreachable:
        stop(Run::Ending::exited);
      case Op::unsupported:
        give_up(program_.messages[code.number]);
      default:
        registers_[code.out] = floating(code, a, value(code.b));
    }
    ++at;
  }
}

inline EdgeId Interpreter::choose_edge(const Instruction& code, Value subject) {
  auto edge = static_cast<EdgeId>(code.b);
  if (code.op == Op::branch) {
    edge += subject.bits == 0 ? 1 : 0;
  } else {
    if (record_ == Record::comparisons) note_integers(code.from, subject.bits, 0);
    const std::vector<Case>& cases = program_.cases[code.number];
    const auto found = std::ranges::lower_bound(cases, subject.bits, {}, &Case::value);
    if (found != cases.end() && found->value == subject.bits) edge = found->edge;
  }
  if (subject.expr != 0) decide(Decision::Kind::branch, subject.expr, subject.bits, edge);
  if (record_ == Record::events) record(Event::Kind::edge, edge);
  return edge;
}

void Interpreter::move_at_once(std::span<const Move> moves) {
  if (moved_.size() < moves.size()) moved_.resize(moves.size());
  for (std::size_t i = 0; i < moves.size(); ++i) moved_[i] = value(moves[i].from);
  for (std::size_t i = 0; i < moves.size(); ++i) registers_[moves[i].to] = moved_[i];
}

void Interpreter::note_taken(EdgeId id) {
  is_taken_[id] = 1;
  run_.edges.push_back(id);
}

Expr Interpreter::formula_for(const Instruction& code, Value a, Value b) {
  if (formulas_left_ == 0) return 0;
  if (--formulas_left_ == 0) {
    note_concrete(Concretion::Kind::formula);
    // No decision can follow, and a run that wants the edges alone is quicker.
    if (record_ == Record::decisions) stop(Run::Ending::too_long);
  }
  if ((code.op != Op::eq && code.op != Op::ne) || b.expr != 0 || b.bits != 0) {
    note_use_of_order(a.expr);
    note_use_of_order(b.expr);
  }
  Expr expr = 0;
  if (is_cast(code.op)) {
    expr = formulas_.resize(a.expr, code.width, code.op);
  } else if (code.op == Op::advance) {
    expr = formulas_.with_constant(Op::add, a.expr, code.number);
  } else if (code.op == Op::index) {
    const Expr index = formulas_.resize(formula_of(b, code.from), code.width, Op::sext);
    expr = formulas_.binary(Op::add, formula_of(a, code.width),
                            formulas_.with_constant(Op::mul, index, code.number));
  } else {
    expr = formulas_.binary(code.op, formula_of(a, code.from), formula_of(b, code.from));
    if ((code.op == Op::eq || code.op == Op::ne || code.op == Op::sub) && a.bits != b.bits) {
      if (a.expr == 0) std::swap(a, b);
      if (b.expr == 0 && b.origin >= read_from) note_keyword(a, b.origin - read_from, SIZE_MAX);
    }
  }
  return worth_keeping(expr);
}

Expr Interpreter::worth_keeping(Expr expr) {
  if (formulas_[expr].size <= largest_formula) return formulas_[expr].is_constant() ? 0 : expr;
  note_concrete(Concretion::Kind::formula);
  return 0;
}

Interpreter::Value Interpreter::fit(Value value, unsigned width) {
  return {value.bits & mask_of(width), value.expr != 0 ? formulas_.resize(value.expr, width) : 0,
          value.origin};
}

Interpreter::Value Interpreter::apply(Op op, unsigned width, Value a, Value b) {
  Value result{compute(op, width, a.bits, b.bits)};
  if ((a.expr | b.expr) != 0)
    result.expr = worth_keeping(formulas_.binary(op, formula_of(a, width), formula_of(b, width)));
  return result;
}

Interpreter::Value Interpreter::choose(Value condition, unsigned width, Value yes, Value no) {
  Value result = condition.bits != 0 ? yes : no;
  if (condition.expr != 0) {
    result.expr =
        worth_keeping(formulas_.select(condition.expr, formula_of(yes, width), formula_of(no, width)));
  }
  return result;
}

void Interpreter::check_division(Value divisor) {
  if (divisor.bits == 0) fail("division by zero");
  if (divisor.expr != 0) decide(Decision::Kind::check, formulas_.with_constant(Op::ne, divisor.expr, 0), 1);
}

void Interpreter::decide(Decision::Kind kind, Expr subject, std::uint64_t value, EdgeId edge) {
  if (formulas_[subject].is_constant()) return;
  note_use_of_order(subject);
  if (run_.decisions.size() == most_decisions) {
    formulas_left_ = std::min<std::size_t>(formulas_left_, 1);
    return note_concrete(Concretion::Kind::formula);
  }
  run_.decisions.push_back({kind, at_, subject, value, edge, frames_.back().context,
                            static_cast<std::uint32_t>(run_.events.size())});
}

void Interpreter::note_concretion(Concretion::Kind kind, Value dropped) {
  std::vector<Concretion>& all = run_.concretions;
  if (!builds_formulas() || all.size() == most_concretions) return;
  const CodeId place = users_place();
  if (!all.empty() && all.back().at == place && all.back().kind == kind) return;
  all.push_back({kind, place, static_cast<std::uint32_t>(run_.events.size()), dropped.expr, dropped.bits,
                 static_cast<std::uint32_t>(run_.decisions.size())});
}

/// The formula that compare_bytes() gives is right only when it is tested for zero.
void Interpreter::note_use_of_order(Expr expr) {
  const Node& node = formulas_[expr];
  if (node.op == Op::select && formulas_[node.b].is_constant() && formulas_[node.b].value == 0 &&
      formulas_[node.c].is_constant())
    note_concrete(Concretion::Kind::order);
}

void Interpreter::note_integers(unsigned width, std::uint64_t a, std::uint64_t b) {
  note_comparison(static_cast<long double>(signed_value(a, width)) - signed_value(b, width),
                  static_cast<long double>(a) - b);
}

void Interpreter::note_comparison(long double as_signed, long double as_unsigned) {
  if (is_settled_[at_]) return;
  const Comparison now{at_, as_signed, as_unsigned};
  Comparison& nearest =
      run_.comparisons.try_emplace(std::uint64_t{at_} << 32 | frames_.back().context, now).first->second;
  if (std::abs(as_signed) < std::abs(nearest.as_signed)) nearest = now;
}

void Interpreter::record(Event::Kind kind, std::uint32_t id) {
  if (record_ != Record::events) return;
  if (run_.events.size() < most_events) return run_.events.push_back({kind, id});
  // Nothing is left to record. A set-up function, which has no input, must still finish.
  if (formulas_left_ == 0 && input_ != 0) stop(Run::Ending::too_long);
}

void Interpreter::stop(Run::Ending ending) {
  run_.ending = ending;
  throw Stop{};
}

void Interpreter::fail(std::string what) {
  run_.fault = {std::move(what), users_place()};
  stop(Run::Ending::fault);
}

void Interpreter::give_up(const std::string& what) {
  assume(Assumption::Kind::unsupported, at_, what);
  stop(Run::Ending::unsupported);
}

void Interpreter::assume(Assumption::Kind kind, std::uint64_t key, std::string_view what) {
  if (!environment_.knows(kind, key))
    environment_.assume(key, {kind, std::string(what), program_.where(users_place())});
}

CodeId Interpreter::users_place() const {
  CodeId place = at_;
  for (std::size_t depth = frames_.size(); depth > 1 && program_.places[place].line == 0; --depth) {
    place = frames_[depth - 1].call;
  }
  return place;
}

}  // namespace feeler::analysis
