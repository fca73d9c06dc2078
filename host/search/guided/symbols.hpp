// The alphabet, and its classes: the symbols that the parser has so far treated alike.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/bytes.hpp"
#include "base/random.hpp"

namespace feeler::guided {

/// An index into the alphabet.
using Symbol = std::uint32_t;

constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_word_byte(char c) { return is_letter(c) || is_digit(c) || c == '_'; }
constexpr bool is_text(char c) { return (c >= ' ' && c <= '~') || (c >= '\t' && c <= '\r'); }

class Alphabet {
 public:
  explicit Alphabet(const std::vector<Bytes>& symbols);

  std::size_t size() const { return symbols_.size(); }
  const Bytes& operator[](Symbol symbol) const { return symbols_[symbol]; }
  const std::vector<Bytes>& all() const { return symbols_; }
  bool is_bytes() const { return bytes_; }
  bool is_text() const { return text_; }

  /// The longest symbol that `text` starts with.
  std::optional<Symbol> first_of(ByteView text) const;
  std::vector<Bytes> spell(const std::vector<Symbol>& symbols) const;
  /// Whether `text` is made of symbols.
  bool spells(ByteView text) const;
  /// Where symbols begin and end in `input`, from `from` to its size. A stray byte counts as one.
  std::vector<std::size_t> cuts(ByteView input, std::size_t from) const;

 private:
  std::vector<Bytes> symbols_;
  std::array<std::vector<Symbol>, 256> starting_with_;  ///< longest first
  bool bytes_ = true, text_ = true;
};

class Classes {
 public:
  explicit Classes(std::size_t symbols);

  /// Parts the symbols whose values differ. Returns one from each new class, the smaller side.
  std::vector<Symbol> refine(std::span<const std::uint16_t> values);

  std::size_t count() const { return members_.size(); }
  std::size_t of(Symbol symbol) const { return class_of_[symbol]; }
  const std::vector<Symbol>& members(std::size_t index) const { return members_[index]; }
  /// A random member of each class, in rising order.
  std::vector<Symbol> sample(Random& random) const;

 private:
  std::vector<std::size_t> class_of_;
  std::vector<std::vector<Symbol>> members_;
};

/// An index chosen in proportion to its weight; nothing if all are zero.
std::optional<std::size_t> pick_weighted(Random& random, std::span<const float> weights);

}  // namespace feeler::guided
