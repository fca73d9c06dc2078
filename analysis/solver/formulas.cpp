#include "analysis/solver/formulas.hpp"

#include <algorithm>
#include <optional>

namespace feeler::analysis {
namespace {

/// Enough for a word with several bit-fields that depend on the input.
constexpr unsigned deepest_reduction = 12;

std::size_t hash_of(const Node& node) {
  std::uint64_t hash = static_cast<std::uint64_t>(node.op) << 8 | node.width;
  for (const std::uint64_t word : {std::uint64_t{node.a} << 32 | node.b, node.value + node.c}) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 29;
  }
  return hash;
}

bool same(const Node& x, const Node& y) {
  return x.op == y.op && x.width == y.width && x.a == y.a && x.b == y.b && x.c == y.c && x.value == y.value;
}

bool commutes(Op op) { return op == Op::add || op == Op::mul || (op >= Op::bit_and && op <= Op::ne); }

/// The bits of x that decide these bits of `x op constant`, if the operation only moves or clears bits.
std::optional<std::uint64_t> bits_read_by(Op op, unsigned width, std::uint64_t constant, std::uint64_t bits) {
  if (op == Op::bit_and) return bits & constant;
  if (op == Op::shl) return compute(Op::lshr, width, bits, constant);
  if (op == Op::lshr) return compute(Op::shl, width, bits, constant);
  return std::nullopt;
}

}  // namespace

Formulas::Formulas() : nodes_(1), buckets_(1024) {}

std::size_t Formulas::memory() const {
  return nodes_.size() * (sizeof(Node) + 48) + table_entries_ * 8 + sets_.size() * sizeof(ByteSet);
}

Expr Formulas::intern(Node node) {
  if (2 * nodes_.size() > buckets_.size()) {
    buckets_.assign(2 * buckets_.size(), 0);
    for (Expr expr = 1; expr < nodes_.size(); ++expr) {
      std::size_t at = hash_of(nodes_[expr]);
      while (buckets_[at &= buckets_.size() - 1] != 0) ++at;
      buckets_[at] = expr;
    }
  }
  std::size_t at = hash_of(node);
  for (; buckets_[at &= buckets_.size() - 1] != 0; ++at) {
    if (same(nodes_[buckets_[at]], node)) return buckets_[at];
  }
  for (const Expr operand : {node.a, node.b, node.c}) {
    if (operand == 0) continue;
    node.lowest = std::min(node.lowest, nodes_[operand].lowest);
    node.highest = std::max(node.highest, nodes_[operand].highest);
    node.size = std::min(node.size + nodes_[operand].size, int{UINT16_MAX});
  }
  nodes_.push_back(node);
  return buckets_[at] = nodes_.size() - 1;
}

Expr Formulas::constant(unsigned width, std::uint64_t value) {
  return intern({.width = static_cast<std::uint8_t>(width), .value = value & mask_of(width)});
}

Expr Formulas::variable(Variable variable) {
  return intern({.op = Op::variable, .width = 8, .lowest = variable, .highest = variable, .value = variable});
}

Expr Formulas::binary(Op op, Expr a, Expr b) {
  const unsigned from = nodes_[a].width;
  const auto width = static_cast<std::uint8_t>(is_comparison(op) ? 1 : from);
  if (nodes_[a].is_constant()) {
    if (nodes_[b].is_constant()) return constant(width, compute(op, from, nodes_[a].value, nodes_[b].value));
    if (commutes(op)) std::swap(a, b);
  }
  const Expr simpler =
      nodes_[b].is_constant() ? simplify_with_constant(op, a, nodes_[b].value) : simplify(op, a, b);
  return simpler != 0 ? simpler : intern({.op = op, .width = width, .a = a, .b = b});
}

/// The difference of two pointers into one buffer seldom depends on where it ends.
Expr Formulas::simplify(Op op, Expr a, Expr b) {
  if (op != Op::sub && op != Op::eq && op != Op::ne) return 0;
  const auto split = [&](Expr expr) {
    const Node& node = nodes_[expr];
    const bool has_offset = node.op == Op::add && nodes_[node.b].is_constant();
    return has_offset ? std::pair(node.a, nodes_[node.b].value) : std::pair(expr, std::uint64_t{0});
  };
  const auto [x, x_offset] = split(a);
  const auto [y, y_offset] = split(b);
  const unsigned width = nodes_[a].width;
  return x == y ? constant(op == Op::sub ? width : 1, compute(op, width, x_offset, y_offset)) : 0;
}

/// A formula that equals `expr` in these bits. Bit-fields share a word, so without this each would seem to
/// depend on every byte that has ever been stored in one of them.
Expr Formulas::reduce_to_bits(Expr expr, std::uint64_t bits, unsigned depth) {
  const Node node = nodes_[expr];
  if (node.is_constant()) return (node.value & ~bits) == 0 ? expr : constant(node.width, node.value & bits);
  if (bits == 0) return constant(node.width, 0);
  if (!is_binary(node.op) || depth == deepest_reduction) return expr;
  if (node.op == Op::bit_or) {
    const Expr a = reduce_to_bits(node.a, bits, depth + 1), b = reduce_to_bits(node.b, bits, depth + 1);
    return a == node.a && b == node.b ? expr : either(a, b);
  }
  if (!nodes_[node.b].is_constant()) return expr;
  const auto read = bits_read_by(node.op, node.width, nodes_[node.b].value, bits);
  const Expr a = read ? reduce_to_bits(node.a, *read, depth + 1) : node.a;
  return a == node.a ? expr : binary(node.op, a, node.b);
}

Expr Formulas::simplify_with_constant(Op op, Expr a, std::uint64_t b) {
  const Node node = nodes_[a];
  const std::uint64_t ones = mask_of(node.width);
  // A signed bit-field is read by shifting it to the top, and then down again.
  const bool drops_low_bits = op == Op::ashr && b < node.width;
  if (const auto read = bits_read_by(drops_low_bits ? Op::lshr : op, node.width, b, ones)) {
    if (const Expr reduced = reduce_to_bits(a, *read); reduced != a) return with_constant(op, reduced, b);
  }
  const bool ends_in_constant = node.b != 0 && nodes_[node.b].is_constant();
  switch (op) {
    case Op::sub:
      return with_constant(Op::add, a, 0 - b);
    case Op::add:
    case Op::bit_xor:
      if (node.op == op && ends_in_constant)
        return with_constant(op, node.a, compute(op, node.width, nodes_[node.b].value, b));
      [[fallthrough]];
    case Op::shl:
    case Op::lshr:
    case Op::ashr:
      return b == 0 ? a : 0;
    case Op::mul:
      return b == 0 ? constant(node.width, 0) : b == 1 ? a : 0;
    case Op::bit_and:
      if (node.op == op && ends_in_constant) return with_constant(op, node.a, nodes_[node.b].value & b);
      return b == 0 ? constant(node.width, 0) : b == ones ? a : 0;
    case Op::bit_or:
      return b == ones ? constant(node.width, ones) : b == 0 ? a : 0;
    case Op::ne:
      return negation(with_constant(Op::eq, a, b));
    case Op::eq:
      // C passes truth around as int. Seeing through that keeps conjunctions in sight.
      if (node.width == 1) return b != 0 ? a : negation(a);
      // One that cannot hold stays a formula, to show which bytes a longer field would follow.
      if (node.op == Op::zext && b <= mask_of(nodes_[node.a].width)) return with_constant(op, node.a, b);
      if (node.op == Op::select && ends_in_constant && nodes_[node.c].is_constant()) {
        const bool yes = nodes_[node.b].value == b;
        const bool no = nodes_[node.c].value == b;
        return yes == no ? constant(1, yes) : yes ? node.a : negation(node.a);
      }
      return 0;
    default:
      return 0;
  }
}

Expr Formulas::negation(Expr condition) {
  if (nodes_[condition].negation == 0) {
    const Expr negated = with_constant(Op::bit_xor, condition, 1);
    nodes_[condition].negation = negated;
  }
  return nodes_[condition].negation;
}

Expr Formulas::resize(Expr a, unsigned width, Op extension) {
  const Node node = nodes_[a];
  if (width == node.width) return a;
  const Op op = width < node.width ? Op::trunc : extension;
  if (node.is_constant()) return constant(width, convert(op, node.width, width, node.value));
  const bool is_extended = node.op == Op::zext || node.op == Op::sext;
  if (is_extended && (op == Op::trunc || op == node.op || node.op == Op::zext))
    return resize(node.a, width, node.op);
  return intern({.op = op, .width = static_cast<std::uint8_t>(width), .a = a});
}

Expr Formulas::select(Expr condition, Expr yes, Expr no) {
  if (nodes_[condition].is_constant()) return nodes_[condition].value != 0 ? yes : no;
  if (yes == no) return yes;
  return intern({.op = Op::select, .width = nodes_[yes].width, .a = condition, .b = yes, .c = no});
}

Expr Formulas::table(Expr index, unsigned width, std::vector<std::uint64_t> entries) {
  if (const Node& node = nodes_[index]; node.is_constant()) {
    return constant(width, node.value < entries.size() ? entries[node.value] : 0);
  }
  const auto [known, is_new] = table_numbers_.try_emplace(std::move(entries), tables_.size());
  if (is_new) {
    tables_.push_back(&known->first);
    table_entries_ += known->first.size();
  }
  return intern(
      {.op = Op::table, .width = static_cast<std::uint8_t>(width), .a = index, .value = known->second});
}

std::vector<Expr> Formulas::nodes_of(Expr expr) {
  places_.resize(nodes_.size());
  std::vector<Expr> found{expr};
  places_[expr] = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Node& node = nodes_[found[i]];
    for (const Expr operand : {node.a, node.b, node.c}) {
      if (operand == 0 || (places_[operand] < found.size() && found[places_[operand]] == operand)) continue;
      places_[operand] = found.size();
      found.push_back(operand);
    }
  }
  std::ranges::sort(found);
  for (std::size_t i = 0; i < found.size(); ++i) places_[found[i]] = i;
  return found;
}

std::vector<Variable> Formulas::variables_of(Expr expr) {
  if (nodes_[expr].has_one_variable()) return {nodes_[expr].lowest};
  std::vector<Variable> variables;
  for (const Expr part : nodes_of(expr)) {
    if (nodes_[part].op == Op::variable) variables.push_back(nodes_[part].lowest);
  }
  std::ranges::sort(variables);
  return variables;
}

void Formulas::add_conjuncts(Expr condition, std::vector<Expr>& to) const {
  const Node& node = nodes_[condition];
  if (node.op != Op::bit_and || node.has_one_variable()) return to.push_back(condition);
  add_conjuncts(node.a, to);
  add_conjuncts(node.b, to);
}

inline std::uint64_t Formulas::apply(const Node& node, std::uint64_t a, std::uint64_t b,
                                     std::uint64_t c) const {
  if (is_binary(node.op)) return compute(node.op, nodes_[node.a].width, a, b);
  if (is_cast(node.op)) return convert(node.op, nodes_[node.a].width, node.width, a);
  if (node.op == Op::select) return a != 0 ? b : c;
  if (node.op == Op::table) return a < entries_of(node).size() ? entries_of(node)[a] : 0;
  return node.value;
}

std::uint64_t Formulas::evaluate(Expr expr, const Assignment& values) {
  const std::vector<Expr> parts = nodes_of(expr);
  std::vector<std::uint64_t> results(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Node& node = nodes_[parts[i]];
    results[i] = node.op == Op::variable ? values[node.value]
                                         : apply(node, results[places_[node.a]], results[places_[node.b]],
                                                 results[places_[node.c]]);
  }
  return results.back();
}

Column Formulas::sweep(Expr expr, Variable variable, const Assignment& values) {
  const std::vector<Expr> parts = nodes_of(expr);
  if (columns_.size() < parts.size()) columns_.resize(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Node node = nodes_[parts[i]];
    const Column& a = columns_[places_[node.a]];
    const Column& b = columns_[places_[node.b]];
    const Column& c = columns_[places_[node.c]];
    Column& result = columns_[i];
    if (variable < node.lowest || variable > node.highest) {
      result.fill(node.op == Op::variable ? values[node.value] : apply(node, a[0], b[0], c[0]));
    } else {
      for (unsigned v = 0; v < 256; ++v)
        result[v] = node.op == Op::variable ? v : apply(node, a[v], b[v], c[v]);
    }
  }
  return columns_[parts.size() - 1];
}

ByteSet Formulas::satisfying(Expr condition, Variable variable, const Assignment& values) {
  const Column column = sweep(condition, variable, values);
  ByteSet set;
  for (unsigned v = 0; v < 256; ++v) set[v] = column[v] != 0;
  return set;
}

const ByteSet& Formulas::satisfying(Expr condition) {
  const Node& node = nodes_[condition];
  if (node.set != 0) return sets_[node.set - 1];
  const bool is_negation = node.op == Op::bit_xor && nodes_[node.b].is_constant();
  const ByteSet set = is_negation ? ~satisfying(node.a) : satisfying(condition, node.lowest, {});
  nodes_[condition].set = sets_.size() + 1;
  return sets_.emplace_back(set);
}

}  // namespace feeler::analysis
