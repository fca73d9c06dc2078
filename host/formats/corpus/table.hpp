// Tables as programs and spreadsheets save them: cells, headings and times.
#pragma once

#include "host/formats/corpus/lines.hpp"

namespace feeler {

using Cells = std::vector<std::string>;

/// What may stand between cells, in the order in which to try them.
inline constexpr std::string_view cell_separators = ",;|\t";

/// Without their quotes, and without blanks outside those. A quote that is not closed is a character.
Cells cells_of(std::string_view line, char separator);

/// Whether the line is a comment, a rule, a Markdown fence or a row of empty cells.
bool is_filler(std::string_view line);

/// Such as "Time Stamp [ms]" or "ID (hex)".
struct Heading {
  explicit Heading(std::string_view text);
  bool is_among(std::initializer_list<std::string_view> names) const;

  std::string name;  ///< its letters and digits, in lower case
  std::string unit;  ///< the same of what is in brackets
};

std::string lower_case_of(std::string_view text);

/// The unit that a heading gives its times, or else `otherwise`.
Duration time_unit_of(const Heading& heading, Duration otherwise);
/// A number of `unit` in any notation, or a time of day.
std::optional<Duration> time_in_cell(std::string_view cell, Duration unit);

/// Which base the numbers of a column are in. Most programs do not say, so the numbers have to show it.
class Radix {
 public:
  /// `widest_hex` is the most digits that a value has in hex.
  explicit Radix(std::size_t widest_hex) : widest_hex_(widest_hex) {}

  /// Takes "hex" or "dec" from a heading. That outranks the numbers.
  void declare(std::string_view unit);
  void observe(std::string_view number);
  std::optional<int> base() const { return base_; }
  /// "0x" always means hex. Nothing for what is not a number in the base, or else in `otherwise`.
  std::optional<std::uint32_t> value_of(std::string_view number, int otherwise) const;

 private:
  std::size_t widest_hex_;
  std::optional<int> base_;
  bool is_certain_ = false;
};

}  // namespace feeler
