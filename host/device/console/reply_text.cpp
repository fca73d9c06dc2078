#include "host/device/console/reply_text.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/terminal.hpp"
#include "base/words.hpp"

namespace feeler {
namespace {

constexpr auto npos = std::string_view::npos;
/// Later words are more often data than wording.
constexpr std::size_t words_in_shape = 12;
constexpr std::size_t longest_token = 32;

bool is_letter(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }
bool is_digit(unsigned char c) { return std::isdigit(c) != 0; }
bool is_hex_digit(unsigned char c) { return std::isxdigit(c) != 0; }

/// Runs of letters, digits and the characters in `also`.
std::vector<std::string_view> words_of(std::string_view text, std::string_view also = "") {
  std::vector<std::string_view> words;
  for (std::size_t start = 0, end = 0; start < text.size(); start = ++end) {
    while (end < text.size() && (is_letter(text[end]) || also.find(text[end]) != npos)) ++end;
    if (end > start) words.push_back(text.substr(start, end - start));
  }
  return words;
}

/// What stands between quotes in one line. An apostrophe inside a word is not a quote.
std::vector<std::string_view> quotations_in(std::string_view line) {
  std::vector<std::string_view> found;
  for (std::size_t at = 0; (at = line.find_first_of("'\"`", at)) != npos; ++at) {
    if (at > 0 && is_letter(line[at - 1])) continue;
    const std::size_t end = line.find_first_of(line[at] == '"' ? "\"" : "'`", at + 1);
    if (end == npos) break;
    found.push_back(line.substr(at + 1, end - at - 1));
    at = end;
  }
  return found;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

/// The part of a line that shows what may be typed, if any.
std::string_view syntax_in(std::string_view line, bool in_usage) {
  const std::string lower = lower_case(line);
  for (const std::string_view cue : {"expected", "expecting", "one of", "usage:", "commands:", "try "}) {
    const std::size_t at = lower.find(cue);
    if (at != npos && (at == 0 || !is_letter(lower[at - 1]))) return line.substr(at + cue.size());
  }
  // A list has a name, and then a dash or a colon before its description.
  const std::string_view head = line.substr(0, std::min(line.find("- "), line.find(": ")));
  return in_usage || (head.size() < line.size() && words_of(head, "+-.").size() == 1) ? head : "";
}

}  // namespace

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    lines.push_back(text.substr(start, end - start));
  }
  return lines;
}

std::string plain_text(ByteView raw) {
  std::string text;
  bool after_return = false;
  for (std::size_t at = 0; at < raw.size(); ++at) {
    const char c = raw[at];
    if (c == '\x1b') {
      at += escape_sequence_size(raw.substr(at)) - 1;
    } else if (c == '\r' || c == '\n') {
      if (!after_return && !(c == '\r' && text.ends_with('\n') && raw.substr(at + 1, 1) != "\n"))
        text += '\n';
      after_return = c == '\r';
    } else if (c != '\0') {
      text += c;
      after_return = false;
    }
  }
  return text;
}

std::uint16_t shape_of(std::string_view reply, ByteView input) {
  const auto typed = words_of(input);
  std::uint64_t hash = 0;
  std::size_t count = 0;
  for (const std::string_view line : lines_of(reply)) {
    const auto quotations = quotations_in(line);
    for (const std::string_view word : words_of(line)) {
      const auto holds_word = [&](std::string_view span) {
        return word.data() >= span.data() && word.data() < span.data() + span.size();
      };
      if (std::ranges::any_of(word, is_digit) || std::ranges::all_of(word, is_hex_digit) ||
          std::ranges::find(typed, word) != typed.end() || std::ranges::any_of(quotations, holds_word)) {
        continue;
      }
      if (count++ < words_in_shape) hash = stable_hash(word, hash);
    }
  }
  return static_cast<std::uint16_t>(hash);
}

std::vector<Bytes> tokens_in(std::string_view reply, ByteView input) {
  // A shell repeats the input without its quotes and backslashes.
  Bytes unquoted(input);
  std::erase_if(unquoted, [](char c) { return c == '\'' || c == '"' || c == '\\'; });
  std::vector<Bytes> tokens;
  const auto offer = [&](std::string_view word) {
    if (word.size() <= longest_token && input.find(word) == npos && unquoted.find(word) == npos &&
        word.find(' ') == npos && std::ranges::find(tokens, word) == tokens.end()) {
      tokens.emplace_back(word);
    }
  };
  bool in_usage = false;
  for (const std::string_view line : lines_of(reply)) {
    if (input.find_first_of("'\"`") == npos) std::ranges::for_each(quotations_in(line), offer);
    for (const std::string_view word : words_of(syntax_in(line, in_usage), "+-")) {
      if (word.size() > 1 && word != "or" && word != "and") offer(word);
    }
    const std::string lower = lower_case(line);
    in_usage = in_usage || lower.starts_with("usage") || lower.ends_with("commands:");
  }
  return tokens;
}

std::optional<std::uint32_t> OffsetRule::find(std::string_view reply, ByteView input,
                                              std::size_t prompt_width) const {
  const auto within_input = [&](std::int64_t offset) {
    const bool fits = offset >= 0 && offset <= std::ssize(input);
    return fits ? std::optional(static_cast<std::uint32_t>(offset)) : std::nullopt;
  };
  if (const auto match = number ? number->find(reply) : std::nullopt) {
    if (const auto position = parse_integer(match->group)) return within_input(*position - first);
  }
  if (!caret) return std::nullopt;
  std::size_t margin = prompt_width;
  for (const std::string_view line : lines_of(reply)) {
    const std::size_t column = line.find_first_not_of(" -~");
    const bool is_copy = line.ends_with(input) && input.find_first_not_of(' ') != npos;
    if (column != npos && line[column] == '^' && !(is_copy && input.find_first_not_of(" ^") != npos)) {
      return within_input(static_cast<std::int64_t>(column) - static_cast<std::int64_t>(margin));
    }
    margin = is_copy ? line.size() - input.size() : prompt_width;
  }
  return std::nullopt;
}

}  // namespace feeler
