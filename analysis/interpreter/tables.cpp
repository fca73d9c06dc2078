// The interpreter's accesses at an address that depends on the input. The object there is taken for a
// table, and the formula covers each entry that the address can name.
#include <algorithm>

#include "analysis/interpreter/interpreter.hpp"
#include "analysis/solver/solver.hpp"

namespace feeler::analysis {
namespace {

/// Entries of a table that is read, and of all those that one run reads.
constexpr std::size_t largest_table = 1 << 16;
constexpr std::size_t most_entries_read = 1 << 18;
/// Entries that all stores of one run may have hit. Each gets a formula.
constexpr std::size_t most_entries_written = 1 << 12;
/// Entries of one table that depend on the input themselves.
constexpr std::size_t most_varying_entries = 16;

}  // namespace

/// A block on the heap whose index is folded by % or & is most often a hash table, which is too costly to
/// solve backwards.
bool Interpreter::is_hash_table(Value pointer) {
  if (memory_.object(object_of(pointer)).kind != Object::Kind::heap) return false;
  Node node = formulas_[pointer.expr];
  while (is_cast(node.op) || ((node.op == Op::add || node.op == Op::mul) && formulas_[node.b].is_constant()))
    node = formulas_[node.a];
  const bool is_folded = node.op == Op::urem || node.op == Op::srem || node.op == Op::bit_and;
  return is_folded && formulas_[node.a].op != Op::bit_or && !is_cast(formulas_[node.a].op);
}

/// In an array of structs, the entries are one member of each struct.
Interpreter::Table Interpreter::table_at(Value pointer, unsigned size) {
  const Offset start = object_of(pointer);
  const Offset room = memory_.object(start).size;
  Table table{.stride = size};
  const auto first_for = [&](Offset stride) {
    return start + (memory_.offset_of(pointer.bits) - start) % stride;
  };
  if (const Node sum = formulas_[pointer.expr]; sum.op == Op::add && formulas_[sum.b].is_constant()) {
    const Node product = formulas_[sum.a];
    const bool is_scaled = product.op == Op::mul && formulas_[product.b].is_constant();
    const std::uint64_t stride = is_scaled ? formulas_[product.b].value : 1;
    if (stride >= size && stride <= room) {
      const std::int64_t shift =
          signed_value(formulas_[sum.b].value - memory_.address_of(first_for(stride)), sum.width);
      if (const auto step = static_cast<std::int64_t>(stride); shift % step == 0) {
        table.stride = stride;
        table.index = formulas_.with_constant(Op::add, is_scaled ? product.a : sum.a, shift / step);
      }
    }
  }
  table.first = first_for(table.stride);
  table.count =
      table.first + size > start + room ? 0 : (start + room - table.first - size) / table.stride + 1;
  if (table.index == 0) {
    table.index = formulas_.with_constant(
        Op::udiv, formulas_.with_constant(Op::sub, pointer.expr, memory_.address_of(table.first)), size);
  }
  return table;
}

/// The value at the address, or zero if that is too much to follow.
Expr Interpreter::look_up(Value pointer, unsigned width) {
  const std::uint64_t key = std::uint64_t{pointer.expr} << 8 | width;
  if (const auto known = look_ups_.find(key); known != look_ups_.end()) return known->second;
  const unsigned size = bytes_in(width);
  const Node address = formulas_[pointer.expr];
  const Offset start = object_of(pointer);
  bool is_constant = memory_.object(start).writable == 0;

  std::vector<Offset> places;  // zero where the address names no object
  Expr index = 0;
  if (address.has_one_variable() && address.lowest != length_variable) {
    index = formulas_.variable(address.lowest);
    for (const Address each : formulas_.sweep(pointer.expr, address.lowest)) {
      const Offset owner = memory_.find(each);
      const bool is_inside =
          owner != 0 && memory_.offset_of(each) + size <= owner + memory_.object(owner).size;
      is_constant = is_constant && (!is_inside || memory_.object(owner).writable == 0);
      places.push_back(is_inside ? memory_.offset_of(each) : 0);
    }
  } else if (!address.has_one_variable() && start != input_ && !is_hash_table(pointer)) {
    const Table table = table_at(pointer, size);
    if (table.count <= largest_table) entries_read_ += table.count;
    if (table.count <= largest_table && entries_read_ <= most_entries_read) {
      index = table.index;
      for (std::size_t i = 0; i < table.count; ++i) places.push_back(table.first + i * table.stride);
    }
  }
  if (places.empty()) {
    note_concrete(Concretion::Kind::address, pointer);
    return 0;
  }

  std::vector<std::uint64_t> entries;
  std::vector<std::size_t> varying;
  for (const Offset at : places) {
    if (at != 0 && !is_constant && memory_.depends_on_input(at, size)) varying.push_back(entries.size());
    entries.push_back(at == 0 ? 0 : program_.target.decode(memory_.bytes(at), size) & mask_of(width));
  }
  Expr result = formulas_.table(index, width, std::move(entries));
  if (varying.size() > most_varying_entries) {
    note_concrete(Concretion::Kind::address, pointer);
    varying.clear();
  }
  for (const std::size_t i : varying) {
    const Expr entry = formula_of(read(places[i], width), width);
    result = formulas_.select(formulas_.with_constant(Op::eq, index, i), entry, result);
  }
  result = worth_keeping(result);
  if (is_constant && result != 0) look_ups_[key] = result;
  return result;
}

/// What is at `at`, which is where `pointer` points in this run.
Interpreter::Value Interpreter::read_through(Value pointer, Offset at, unsigned width) {
  Value result = read(at, width);
  if (pointer.expr == 0) return result;
  if (result.expr == 0) {
    result.expr = look_up(pointer, width);
  } else {
    // The entry's own formula is the simpler one to solve.
    note_concrete(Concretion::Kind::address, pointer);
  }
  return result;
}

/// Before `value` is stored through `pointer`: every other entry becomes "that value, if the index is mine".
/// Text that is being gathered keeps its plain formulas, and so does the entry that is hit.
void Interpreter::spread_store(Value pointer, unsigned width, Value value) {
  note_concrete(Concretion::Kind::address, pointer);
  if (formulas_[pointer.expr].lowest == length_variable || is_hash_table(pointer)) return;
  const Table table = table_at(pointer, bytes_in(width));
  if (entries_written_ + table.count > most_entries_written) return;
  entries_written_ += table.count;
  for (std::size_t i = 0; i < table.count; ++i) {
    const Offset at = table.first + i * table.stride;
    const Value old = read(at, width);
    if (memory_.address_of(at) == pointer.bits || (old.expr != 0 && formulas_[old.expr].op != Op::select))
      continue;
    const Expr is_hit = formulas_.with_constant(Op::eq, table.index, i);
    const Expr stored = formula_of(value, width);
    write(at, width, {old.bits, worth_keeping(formulas_.select(is_hit, stored, formula_of(old, width)))});
  }
}

}  // namespace feeler::analysis
