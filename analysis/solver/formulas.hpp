// Bit-vector formulas over byte variables. Equal formulas are one node, so what is learned about
// one, such as the bytes that satisfy it, is worked out once.
#pragma once

#include <array>
#include <bitset>
#include <deque>
#include <map>
#include <unordered_map>
#include <vector>

#include "analysis/program/operators.hpp"

namespace feeler::analysis {

/// A node's index. Zero is no formula, and operands have lower indexes than their users.
using Expr = std::uint32_t;
using Variable = std::uint16_t;
/// A value for each variable.
using Assignment = std::vector<std::uint8_t>;
using ByteSet = std::bitset<256>;
/// A formula's value for each value of one variable.
using Column = std::array<std::uint64_t, 256>;

struct Node {
  Op op = Op::constant;
  std::uint8_t width = 0;
  Variable lowest = UINT16_MAX, highest = 0;  ///< among its variables
  std::uint16_t size = 1;                     ///< of the formula written as a tree; it saturates
  Expr a = 0, b = 0, c = 0;
  std::uint64_t value = 0;  ///< of a constant; a variable's or a table's number
  /// Remembered, since every run asks again: a condition's negation, and 1 + the number of its ByteSet.
  Expr negation = 0;
  std::uint32_t set = 0;

  bool is_constant() const { return op == Op::constant; }
  bool has_one_variable() const { return lowest == highest; }
};

class Formulas {
 public:
  Formulas();

  /// The reference lasts until the next formula is made.
  const Node& operator[](Expr expr) const { return nodes_[expr]; }
  /// Roughly, in bytes.
  std::size_t memory() const;

  Expr constant(unsigned width, std::uint64_t value);
  Expr variable(Variable variable);
  Expr binary(Op op, Expr a, Expr b);
  Expr with_constant(Op op, Expr a, std::uint64_t b) { return binary(op, a, constant(nodes_[a].width, b)); }
  /// Truncates, or extends by `extension`.
  Expr resize(Expr a, unsigned width, Op extension = Op::zext);
  Expr select(Expr condition, Expr yes, Expr no);
  /// Zero beyond the end of `entries`.
  Expr table(Expr index, unsigned width, std::vector<std::uint64_t> entries);
  Expr negation(Expr condition);
  Expr both(Expr a, Expr b) { return binary(Op::bit_and, a, b); }
  Expr either(Expr a, Expr b) { return binary(Op::bit_or, a, b); }

  const std::vector<std::uint64_t>& entries_of(const Node& table) const { return *tables_[table.value]; }
  /// Every node of the formula, operands first.
  std::vector<Expr> nodes_of(Expr expr);
  std::vector<Variable> variables_of(Expr expr);
  /// The conditions whose conjunction this one is.
  void add_conjuncts(Expr condition, std::vector<Expr>& to) const;

  std::uint64_t evaluate(Expr expr, const Assignment& values);
  /// `values` gives the other variables, if there are any.
  Column sweep(Expr expr, Variable variable, const Assignment& values = {});
  ByteSet satisfying(Expr condition, Variable variable, const Assignment& values);
  /// For a condition with one variable.
  const ByteSet& satisfying(Expr condition);

 private:
  Expr intern(Node node);
  Expr simplify(Op op, Expr a, Expr b);
  Expr simplify_with_constant(Op op, Expr a, std::uint64_t b);
  Expr reduce_to_bits(Expr expr, std::uint64_t bits, unsigned depth = 0);
  std::uint64_t apply(const Node& node, std::uint64_t a, std::uint64_t b, std::uint64_t c) const;

  std::vector<Node> nodes_;
  std::vector<Expr> buckets_;  ///< open addressing; at most half full
  std::map<std::vector<std::uint64_t>, std::uint32_t> table_numbers_;
  std::vector<const std::vector<std::uint64_t>*> tables_;
  std::size_t table_entries_ = 0;
  std::deque<ByteSet> sets_;

  // Scratch space: each node's place in the latest nodes_of(), and the values there.
  std::vector<std::uint32_t> places_;
  std::vector<Column> columns_;
};

}  // namespace feeler::analysis
