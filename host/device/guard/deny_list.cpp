#include "host/device/guard/deny_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/error.hpp"

namespace feeler {
namespace {

bool is_name_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }
char lower(unsigned char c) { return static_cast<char>(std::tolower(c)); }

/// In lower case, as a shell joins them. A word ends at a dot, and its suffix is dropped.
std::vector<std::string> guarded_words(ByteView line) {
  std::vector<std::string> words(1);
  bool in_suffix = false;
  for (const char c : line) {
    if (c == '\'' || c == '"' || c == '\\') continue;
    if (is_name_character(c)) {
      if (!in_suffix) words.back() += lower(c);
      continue;
    }
    in_suffix = c == '.' && !words.back().empty();
    if (!words.back().empty()) words.emplace_back();
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

}  // namespace

void DenyList::add_pattern(const std::string& text) {
  if (text.empty()) throw UsageError("an empty pattern denies every input", "remove it");
  patterns_.emplace_back(text);
}

void DenyList::add_hex(const std::string& text) {
  std::string digits = text;
  std::erase(digits, ' ');
  std::string pattern = "\\A";
  for (std::size_t at = 0; at == 0 || at < digits.size(); at += 2) {
    const std::string pair = digits.substr(at, 2);
    if (pair != "??" && from_hex(pair).value_or("").size() != 1) {
      throw UsageError(fmt::format("{} is not a row of bytes", quote(text)),
                       "write pairs of hex digits, with ?? for any byte, such as \"31 ?? FF 00\"");
    }
    pattern += pair == "??" ? "(?s:.)" : "\\x" + pair;
  }
  patterns_.emplace_back(pattern);
}

void DenyList::add_command(const std::string& name) {
  if (name.empty() || !std::ranges::all_of(name, is_name_character)) {
    throw UsageError(fmt::format("{} is not a command's name", quote(name)),
                     "give one word of letters, digits and _, or put a pattern in \"deny\"");
  }
  commands_.push_back(guarded_words(name).front());
}

bool DenyList::denies(ByteView input) const { return find_any(patterns_, input) || names_command(input); }

// Every word counts, since commands also follow ";", "then", "time" and the like.
bool DenyList::names_command(ByteView line) const {
  if (commands_.empty()) return false;
  if (line.find_first_of("$`") != ByteView::npos) return true;
  return std::ranges::any_of(guarded_words(line), [&](const std::string& word) {
    return std::ranges::any_of(commands_, [&](const std::string& name) { return name.starts_with(word); });
  });
}

}  // namespace feeler
