#include "analysis/counting/subjects.hpp"

#include <algorithm>
#include <cctype>

#include "analysis/counting/diagram.hpp"
#include "analysis/graph/pointers.hpp"

namespace feeler::analysis {
namespace {

constexpr unsigned deepest_term = 24;
constexpr unsigned deepest_source = 4;
constexpr std::size_t most_sources = 8;
constexpr std::size_t largest_table = 4096;
/// Longer ones would be too rare for a double.
constexpr std::size_t longest_comparison = 120;

}  // namespace

Expr read_constant(const Program& program, Formulas& formulas, std::uint32_t global, Expr address,
                   unsigned width) {
  const unsigned size = (width + 7) / 8;
  const Global* table = global != no_id ? &program.globals[global] : nullptr;
  if (table == nullptr || !table->read_only || table->size / size > largest_table) return 0;
  const Address example = formulas.evaluate(address, Assignment(formulas[address].highest + 1));
  const Address first = table->address + (example - table->address) % size;
  std::vector<std::uint64_t> entries;
  for (Address at = first; at + size <= table->address + table->size; at += size) {
    entries.push_back(
        program.target.decode(data_of(program.image) + (at - program.target.data_base()), size) &
        mask_of(width));
  }
  const Expr index = formulas.with_constant(Op::udiv, formulas.with_constant(Op::sub, address, first), size);
  return formulas.table(index, width, std::move(entries));
}

std::uint32_t global_at(const Program& program, const Node& value) {
  if (!value.is_constant() || value.width != program.target.pointer_width) return no_id;
  const auto inside = std::ranges::find_if(
      program.globals, [&](const Global& global) { return value.value - global.address < global.size; });
  return inside != program.globals.end() ? inside - program.globals.begin() : no_id;
}

Subjects::Subjects(const Program& program, const Graph& graph, Formulas& formulas)
    : program_(program),
      graph_(graph),
      formulas_(formulas),
      definitions_(program.functions.size()),
      sources_(program.functions.size()) {
  for (FunctionId id = 0; id < program.functions.size(); ++id) index_function(id);
}

void Subjects::index_function(FunctionId id) {
  const Function& function = program_.functions[id];
  definitions_[id].assign(function.register_count, no_id);
  for (auto [at, end] = program_.code_of(function); at < end; ++at) {
    const Instruction& code = program_.code[at];
    if (code.op < Op::call && code.op != Op::store) definitions_[id][code.out] = at;
    if (code.op != Op::call) continue;
    const Call& call = program_.calls[code.number];
    if (call.results.size() == 1) definitions_[id][code.out] = at;
    for (const FunctionId callee : graph_.callees[code.number]) {
      const Function& target = program_.functions[callee];
      for (std::size_t i = 0; i < std::min(call.arguments.size(), target.parameters.size()); ++i) {
        if (!target.parameters[i].is_pointer) sources_[callee].emplace(i, Source{id, call.arguments[i].slot});
      }
      for (const std::vector<Operand>* returned : returns_of(program_, target)) {
        if (call.results.size() == 1 && returned->size() == 1)
          sources_[id].emplace(code.out, Source{callee, returned->front().slot});
      }
    }
  }
  for (const Block& block : std::span(program_.blocks).subspan(function.first_block, function.block_count)) {
    for (const Edge& edge : std::span(program_.edges).subspan(block.first_edge, block.edge_count)) {
      for (const Move& move : program_.moves_of(edge)) sources_[id].emplace(move.to, Source{id, move.from});
    }
  }
}

Expr Subjects::of(BlockId block) {
  unknowns_ = 0;
  loaded_.clear();
  Scope scope{program_.blocks[block].function};
  const Instruction& code = program_.code[program_.blocks[block].last];
  return term(scope, code.a, code.from, 0).expr;
}

Expr Subjects::unknown(unsigned width) {
  const unsigned number = unknowns_++;
  const unsigned first = number / most_unknowns * most_unknowns * 8 + number % most_unknowns;
  Expr value = formulas_.constant(width, 0);
  for (unsigned byte = 0; 8 * byte < width; ++byte) {
    const Expr part = formulas_.resize(formulas_.variable(first + byte * most_unknowns), width);
    value = formulas_.either(value, formulas_.with_constant(Op::shl, part, 8 * byte));
  }
  return value;
}

Subjects::Range Subjects::range_of(Source source, unsigned width, unsigned depth) const {
  // Constants among the sources, such as EOF, do not widen the range.
  if (source.slot < 0) return {0};
  if (const CodeId at = definitions_[source.function][source.slot]; at != no_id) {
    const Instruction& code = program_.code[at];
    if (code.op == Op::zext || code.op == Op::sext) return {std::min<unsigned>(code.from, width), code.op};
  }
  const auto [first, end] = sources_[source.function].equal_range(source.slot);
  if (first == end) return {width};
  // A loop's variable is among its own sources.
  if (depth == deepest_source) return {0};
  Range widest{0};
  std::size_t seen = 0;
  for (auto each = first; each != end && seen++ < most_sources; ++each) {
    if (const Range range = range_of(each->second, width, depth + 1); range.width > widest.width)
      widest = range;
  }
  return widest;
}

Subjects::Term Subjects::term(Scope& scope, Slot slot, unsigned width, unsigned depth) {
  if (slot < 0)
    return {formulas_.constant(width, program_.constants[~slot].bits), program_.constants[~slot].global};
  std::optional<Term> result;
  const CodeId at = definitions_[scope.function][slot];
  if (static_cast<std::size_t>(slot) < scope.arguments.size()) {
    result = scope.arguments[slot];
  } else if (scope.known.contains(slot)) {
    result = scope.known.at(slot);
  } else if (at != no_id && depth < deepest_term) {
    const Instruction& code = program_.code[at];
    result = code.op == Op::call ? call(scope, code, width, depth + 1) : compute_term(scope, code, depth + 1);
  }
  if (!result) {
    const Range range = range_of({scope.function, slot}, width, 0);
    result = {formulas_.resize(unknown(range.width != 0 ? range.width : width), width, range.extension)};
  }
  result->expr = formulas_.resize(result->expr, width);
  return scope.known[slot] = *result;
}

Subjects::Term Subjects::compute_term(Scope& scope, const Instruction& code, unsigned depth) {
  const auto operand = [&](Slot slot, unsigned width) { return term(scope, slot, width, depth); };
  if (is_binary(code.op)) {
    const Expr a = operand(code.a, code.from).expr;
    return {formulas_.binary(code.op, a, operand(code.b, code.from).expr)};
  }
  if (is_cast(code.op)) return {formulas_.resize(operand(code.a, code.from).expr, code.width, code.op)};
  switch (code.op) {
    case Op::move:
      return operand(code.a, code.width);
    case Op::load:
      return load(operand(code.a, program_.target.pointer_width), code.width);
    case Op::select: {
      const Expr condition = operand(code.a, 1).expr;
      const Expr yes = operand(code.b, code.width).expr;
      return {formulas_.select(condition, yes, operand(code.c, code.width).expr)};
    }
    case Op::advance:
    case Op::index: {
      const Term base = operand(code.a, code.width);
      const Expr count = code.op == Op::index
                             ? formulas_.resize(operand(code.b, code.from).expr, code.width, Op::sext)
                             : formulas_.constant(code.width, 1);
      return {formulas_.binary(Op::add, base.expr, formulas_.with_constant(Op::mul, count, code.number)),
              base.global};
    }
    default:
      return {unknown(code.width != 0 ? code.width : program_.target.pointer_width)};
  }
}

Subjects::Term Subjects::load(Term address, unsigned width) {
  if (const Expr entry = read_constant(program_, formulas_, address.global, address.expr, width))
    return {entry, global_at(program_, formulas_[entry])};
  // A macro that names its argument twice reads one place twice.
  const auto [known, is_new] = loaded_.try_emplace({address.expr, width});
  if (is_new) known->second = unknown(width);
  return {known->second};
}

/// Sees through a function that has no branch, such as isdigit().
std::optional<Subjects::Term> Subjects::call(Scope& scope, const Instruction& code, unsigned width,
                                             unsigned depth) {
  const Call& site = program_.calls[code.number];
  if (site.callee == no_id) return std::nullopt;
  const Function& callee = program_.functions[site.callee];
  if (compares_bytes(callee.builtin) && site.arguments.size() >= 2)
    return Term{comparison(scope, site, callee.builtin, width)};
  if (callee.builtin == Builtin::identity) return term(scope, site.arguments.at(0).slot, width, depth);
  const auto returns = returns_of(program_, callee);
  if (callee.block_count != 1 || returns.empty() || returns[0]->size() != 1 ||
      site.arguments.size() != callee.parameters.size())
    return std::nullopt;
  Scope inner{site.callee};
  for (const Operand& argument : site.arguments)
    inner.arguments.push_back(term(scope, argument.slot, argument.type.width, depth));
  return term(inner, returns[0]->front().slot, returns[0]->front().type.width, depth + 4);
}

/// Zero if as many unknown bytes match as are compared; otherwise of either sign.
Expr Subjects::comparison(Scope& scope, const Call& call, Builtin how, unsigned width) {
  std::optional<std::size_t> count;
  if (takes_count(how) && call.arguments.size() > 2) {
    const Node limit = formulas_[term(scope, call.arguments[2].slot, call.arguments[2].type.width, 1).expr];
    if (limit.is_constant()) count = limit.value;
  }
  ByteView text;
  for (const Operand& argument : std::span(call.arguments).first(2)) {
    const Term pointer = term(scope, argument.slot, program_.target.pointer_width, 1);
    if (pointer.global == no_id || !program_.globals[pointer.global].read_only ||
        !formulas_[pointer.expr].is_constant())
      continue;
    const Address offset = formulas_[pointer.expr].value - program_.target.data_base();
    if (offset < program_.image.size()) text = program_.image.c_str() + offset;
    if (how != Builtin::memcmp) count = std::min(count.value_or(SIZE_MAX), text.size() + 1);
    if (!count) count = text.size();
  }
  Expr equal = formulas_.constant(1, 1);
  for (std::size_t i = 0; i < std::min(count.value_or(1), longest_comparison); ++i) {
    const bool has_case = ignores_case(how) && i < text.size() && std::isalpha(byte_at(text, i)) != 0;
    equal = formulas_.both(equal, formulas_.with_constant(Op::eq, unknown(has_case ? 7 : 8), 0));
  }
  const Expr negative = unknown(1);
  const Expr order =
      formulas_.select(negative, formulas_.constant(width, mask_of(width)), formulas_.constant(width, 1));
  return formulas_.select(equal, formulas_.constant(width, 0), order);
}

}  // namespace feeler::analysis
