#include "host/formats/corpus/table.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <utility>

namespace feeler {
namespace {

/// Adds the quoted text that `line` starts with, and returns its size with the quotes; 0 if it has no end.
std::size_t take_quoted(std::string_view line, std::string& cell) {
  std::string text;
  for (std::size_t at = 1; at < line.size(); ++at) {
    if (line[at] == '"' && line.substr(at + 1, 1) != "\"") {
      cell = std::move(text);
      return at + 1;
    }
    text += line[at];
    if (line[at] == '"') ++at;
  }
  return 0;
}

std::optional<long double> real_in(std::string_view text) {
  std::string digits(text);
  std::ranges::replace(digits, ',', '.');
  long double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || end != digits.data() + digits.size() || !std::isfinite(value))
    return std::nullopt;
  return value;
}

}  // namespace

Cells cells_of(std::string_view line, char separator) {
  Cells cells;
  for (bool more = true; more && cells.size() < corpus_limits::table_columns;) {
    std::string& cell = cells.emplace_back();
    line.remove_prefix(std::min(line.find_first_not_of(separator == '\t' ? " " : " \t"), line.size()));
    if (line.starts_with('"')) line.remove_prefix(take_quoted(line, cell));
    const std::string_view rest = line.substr(0, line.find(separator));
    cell += rest.substr(0, rest.find_last_not_of(" \t") + 1);
    more = rest.size() < line.size();
    line.remove_prefix(rest.size() + (more ? 1 : 0));
  }
  return cells;
}

bool is_filler(std::string_view line) {
  // A spreadsheet's errors, such as #VALUE!, are cells.
  const std::string_view word = line.substr(0, line.find_first_of(" \t,;|"));
  const bool is_error = word.ends_with('!') || word.ends_with('?') || word == "#N/A";
  return (line.starts_with('#') && !is_error) || line.starts_with('*') || line.starts_with("```") ||
         line.find_first_not_of(" \t,;|\"=-") == line.npos;
}

std::string lower_case_of(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

Heading::Heading(std::string_view text) {
  bool in_brackets = false;
  for (const unsigned char c : lower_case_of(text)) {
    if (c == '(' || c == '[' || c == ')' || c == ']') in_brackets = c == '(' || c == '[';
    // The last byte of a micro sign, in UTF-8 or a Windows code page.
    if (c == 0xb5) (in_brackets ? unit : name) += 'u';
    if (std::isalnum(c) != 0) (in_brackets ? unit : name) += static_cast<char>(c);
  }
  for (const std::string_view suffix : {"hex", "dec", "ms", "us", "ns"}) {
    const bool can_have_it = suffix.size() == 3 || name.starts_with("time");
    if (!unit.empty() || !can_have_it || name.size() <= suffix.size() || !name.ends_with(suffix)) continue;
    unit = suffix;
    name.resize(name.size() - suffix.size());
  }
  // "Data[3]" is a name.
  if (number_in(unit, 10)) name += std::exchange(unit, {});
}

bool Heading::is_among(std::initializer_list<std::string_view> names) const {
  return std::ranges::find(names, name) != names.end();
}

Duration time_unit_of(const Heading& heading, Duration otherwise) {
  if (heading.unit == "s" || heading.unit == "sec") return 1s;
  return heading.unit == "ms" ? 1ms : heading.unit == "us" ? 1us : heading.unit == "ns" ? 1ns : otherwise;
}

std::optional<Duration> time_in_cell(std::string_view cell, Duration unit) {
  if (const std::size_t colon = cell.find(':'); colon >= 2 && colon != cell.npos) {
    std::string clock(cell.substr(colon - 2));
    // BusMaster writes a third colon for the point.
    if (clock.size() > 8 && clock[8] == ':') clock[8] = '.';
    clock.resize(std::min(clock.size(), clock.find_first_not_of("0123456789:.,")));
    return time_of_day_in(clock);
  }
  const auto value = real_in(cell);
  if (!value) return std::nullopt;
  const auto longest = static_cast<long double>(longest_log_time.count());
  return Duration(std::llround(std::clamp(*value * unit.count(), -longest, longest)));
}

void Radix::declare(std::string_view unit) {
  if (!unit.starts_with("hex") && !unit.starts_with("dec")) return;
  base_ = unit.starts_with("hex") ? 16 : 10;
  is_certain_ = true;
}

void Radix::observe(std::string_view number) {
  if (is_certain_ || number.empty() || number.find_first_not_of("0123456789abcdefABCDEF") != number.npos)
    return;
  if (number.find_first_not_of("0123456789") != number.npos) {
    declare("hex");
  } else if (number.size() > widest_hex_) {
    base_ = 10;
  } else if (number.size() > 1 && number[0] == '0' && !base_) {
    base_ = 16;
  }
}

std::optional<std::uint32_t> Radix::value_of(std::string_view number, int otherwise) const {
  if (begins_with_word(number, "0x")) return number_in(number.substr(2), 16);
  return number_in(number, base_.value_or(otherwise));
}

}  // namespace feeler
