#include "base/words.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>
#include <utility>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/printable.hpp"

namespace feeler {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const bool same = std::tolower(letter) == std::tolower(byte_at(b, j - 1));
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (same ? 0 : 1)}));
    }
  }
  return row.back();
}

std::string shell_word(const std::string& word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-+=:,./@%").find(static_cast<char>(c)) != ByteView::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  const bool control = printable_text(word) != word || word.find('\n') != word.npos;
  std::string text = control ? "$'" : "'";
  for (const char c : control ? escape(word) : word) {
    text += c != '\'' ? std::string(1, c) : control ? "\\'" : "'\\''";
  }
  return text + "'";
}

}  // namespace

CommandLine split_words(std::string_view text) {
  CommandLine words;
  bool in_word = false;
  char open_quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (open_quote == 0 && std::isspace(byte_at(text, i)) != 0) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    const bool escapes = c == '\\' && i + 1 < text.size() &&
                         (open_quote == 0 || (open_quote == '"' && (text[i + 1] == '"' || text[i + 1] == c)));
    if (escapes) {
      words.back() += text[++i];
    } else if (open_quote == 0 && (c == '"' || c == '\'')) {
      open_quote = c;
    } else if (open_quote != 0 && c == open_quote) {
      open_quote = 0;
    } else {
      words.back() += c;
    }
  }
  if (open_quote != 0) {
    throw UsageError(fmt::format("the command {} has an unmatched {}", quote(text), open_quote),
                     "close the quotation");
  }
  return words;
}

std::string shell_join(const CommandLine& words) {
  std::string line;
  for (const auto& word : words) line += (line.empty() ? "" : " ") + shell_word(word);
  return line;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  if (hex) text.remove_prefix(2);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, hex ? 16 : 10);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::string suggest(std::string_view word, const std::vector<std::string>& known) {
  if (known.empty()) return "remove it";
  const auto distance = [&](const std::string& other) {
    const bool nested = std::min(word.size(), other.size()) >= 3 &&
                        (word.find(other) != ByteView::npos || other.find(word) != ByteView::npos);
    return std::min(edit_distance(word, other), nested ? std::size_t{2} : SIZE_MAX);
  };
  const auto& nearest = *std::ranges::min_element(known, {}, distance);
  if (distance(nearest) <= 2 && distance(nearest) < word.size()) {
    return fmt::format("did you mean \"{}\"?", nearest);
  }
  return fmt::format("use one of: {}", fmt::join(known, ", "));
}

std::string format_count(std::uint64_t count) {
  std::string text = std::to_string(count);
  for (std::size_t at = text.size(); at > 3; at -= 3) text.insert(at - 3, 1, ',');
  return text;
}

std::string count_of(std::uint64_t count, std::string_view noun, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", noun);
  return plural.empty() ? fmt::format("{} {}s", format_count(count), noun)
                        : fmt::format("{} {}", format_count(count), plural);
}

}  // namespace feeler
