#include "analysis/counting/diagram.hpp"

#include <algorithm>
#include <bit>
#include <memory_resource>

namespace feeler::analysis {
namespace {

constexpr std::size_t most_steps = 100'000;

struct TooLarge {};

/// A vertex of the diagram: 0 is false and 1 is true.
using Bit = std::uint32_t;
/// The least significant bit first.
using Word = std::vector<Bit>;

class Diagram {
 public:
  Bit variable(std::uint32_t level) { return make(level, 0, 1); }
  Bit negate(Bit a) { return choose(a, 0, 1); }
  Bit differ(Bit a, Bit b) { return choose(a, negate(b), b); }
  double share(Bit bit) const { return vertices_[bit].share; }

  Bit choose(Bit test, Bit yes, Bit no) {
    if (test < 2 || yes == no) return test == 0 ? no : yes;
    if (yes == 1 && no == 0) return test;
    if (const auto known = chosen_.find(key_of(test, yes, no)); known != chosen_.end()) return known->second;
    if (chosen_.size() > most_steps) throw TooLarge{};
    const std::uint32_t level = std::min({vertices_[test].level, vertices_[yes].level, vertices_[no].level});
    const auto side = [&](Bit bit, bool high) {
      return vertices_[bit].level != level ? bit : high ? vertices_[bit].high : vertices_[bit].low;
    };
    const Bit low = choose(side(test, false), side(yes, false), side(no, false));
    const Bit high = choose(side(test, true), side(yes, true), side(no, true));
    return chosen_[key_of(test, yes, no)] = make(level, low, high);
  }

 private:
  struct Vertex {
    std::uint32_t level;
    Bit low, high;
    double share;
  };

  static std::uint64_t key_of(std::uint64_t a, std::uint64_t b, std::uint64_t c) {
    return a << 42 | b << 21 | c;
  }

  Bit make(std::uint32_t level, Bit low, Bit high) {
    if (low == high) return low;
    const auto [known, is_new] = made_.try_emplace(key_of(level, low, high), vertices_.size());
    if (is_new) vertices_.push_back({level, low, high, (share(low) + share(high)) / 2});
    return known->second;
  }

  std::vector<Vertex> vertices_{{UINT32_MAX, 0, 0, 0}, {UINT32_MAX, 1, 1, 1}};
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<std::uint64_t, Bit> made_{&memory_}, chosen_{&memory_};
};

/// Builds the circuit of each operation out of diagrams.
class Circuit {
 public:
  explicit Circuit(Formulas& formulas) : formulas_(formulas) {}

  double count(Expr condition) {
    for (const Expr part : formulas_.nodes_of(condition)) words_[part] = build(formulas_[part]);
    return diagram_.share(words_[condition][0]);
  }

 private:
  static Word constant(std::uint64_t value, std::size_t width) {
    Word word(width);
    for (std::size_t i = 0; i < width; ++i) word[i] = value >> i & 1;
    return word;
  }

  Word choose(Bit test, const Word& yes, Word no) {
    for (std::size_t i = 0; i < no.size(); ++i) no[i] = diagram_.choose(test, yes[i], no[i]);
    return no;
  }

  Word add(Word a, const Word& b, bool subtracting) {
    Bit carry = subtracting ? 1 : 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
      const Bit differ = diagram_.differ(a[i], subtracting ? diagram_.negate(b[i]) : b[i]);
      const Bit next = diagram_.choose(differ, carry, a[i]);
      a[i] = diagram_.differ(differ, carry);
      carry = next;
    }
    return a;
  }

  Bit compare(Op op, const Word& a, const Word& b) {
    Bit result = op == Op::eq || op == Op::ule || op == Op::sle ? 1 : 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
      const bool is_sign = i + 1 == a.size() && (op == Op::slt || op == Op::sle);
      const Bit if_different = op == Op::eq ? 0 : op == Op::ne ? 1 : is_sign ? a[i] : b[i];
      result = diagram_.choose(diagram_.differ(a[i], b[i]), if_different, result);
    }
    return result;
  }

  static Word shifted(Op op, const Word& a, std::size_t count) {
    Word result(a.size(), op == Op::ashr ? a.back() : 0);
    for (std::size_t i = 0; i + count < a.size(); ++i) {
      if (op == Op::shl) result[i + count] = a[i];
      if (op != Op::shl) result[i] = a[i + count];
    }
    return result;
  }

  /// Zero beyond the table's end.
  Word look_up(const Node& table, const Word& index, std::size_t first, std::size_t bits) {
    const std::vector<std::uint64_t>& entries = formulas_.entries_of(table);
    if (bits == 0 || first >= entries.size())
      return constant(first < entries.size() ? entries[first] : 0, table.width);
    return choose(index[bits - 1], look_up(table, index, first + (std::size_t{1} << (bits - 1)), bits - 1),
                  look_up(table, index, first, bits - 1));
  }

  Word build_binary(const Node& node, Word a, const Word& b) {
    const Node& right = formulas_[node.b];
    switch (node.op) {
      case Op::add:
      case Op::sub:
        return add(a, b, node.op == Op::sub);
      case Op::mul: {
        Word sum(a.size());
        for (std::size_t i = 0; i < b.size(); ++i)
          sum = b[i] == 0 ? sum : choose(b[i], add(sum, shifted(Op::shl, a, i), false), sum);
        return sum;
      }
      case Op::shl:
      case Op::lshr:
      case Op::ashr:
        for (std::size_t i = 0; i < b.size(); ++i)
          a = choose(b[i], shifted(node.op, a, std::size_t{1} << std::min<std::size_t>(i, 6)), a);
        return a;
      case Op::bit_and:
      case Op::bit_or:
      case Op::bit_xor:
        for (std::size_t i = 0; i < a.size(); ++i) {
          const Bit if_set = node.op == Op::bit_and  ? b[i]
                             : node.op == Op::bit_or ? 1
                                                     : diagram_.negate(b[i]);
          a[i] = diagram_.choose(a[i], if_set, node.op == Op::bit_and ? 0 : b[i]);
        }
        return a;
      default:
        if (is_comparison(node.op)) return {compare(node.op, a, b)};
        if (node.op != Op::udiv || !right.is_constant() || !std::has_single_bit(right.value))
          throw TooLarge{};
        return shifted(Op::lshr, a, std::countr_zero(right.value));
    }
  }

  Word build(const Node& node) {
    if (node.op == Op::constant) return constant(node.value, node.width);
    if (node.op == Op::variable) {
      Word word;
      for (unsigned bit = 0; bit < 8; ++bit) {
        word.push_back(diagram_.variable((node.lowest / most_unknowns * 8 + bit) * most_unknowns +
                                         node.lowest % most_unknowns));
      }
      return word;
    }
    Word a = words_.at(node.a);
    if (node.op == Op::select) return choose(a[0], words_.at(node.b), words_.at(node.c));
    if (node.op == Op::table) return look_up(node, a, 0, a.size());
    if (is_binary(node.op)) return build_binary(node, a, words_.at(node.b));
    const Bit filler = node.op == Op::sext ? a.back() : 0;
    a.resize(node.width, filler);
    return a;
  }

  Formulas& formulas_;
  Diagram diagram_;
  std::unordered_map<Expr, Word> words_;
};

}  // namespace

std::optional<double> count_by_diagram(Formulas& formulas, Expr condition) {
  try {
    return Circuit(formulas).count(condition);
  } catch (const TooLarge&) {
    return std::nullopt;
  }
}

}  // namespace feeler::analysis
