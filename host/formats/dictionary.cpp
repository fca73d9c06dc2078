#include "host/formats/dictionary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/printable.hpp"
#include "base/words.hpp"
#include "host/formats/text.hpp"

namespace feeler {
namespace {

constexpr std::string_view blanks = " \t\f\v";
constexpr std::string_view line_form = R"(write each token as name="value", with \\, \" and \xNN as escapes)";

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view no_break_space = "\xc2\xa0";
  for (std::size_t size = text.size() + 1; text.size() < size;) {
    size = text.size();
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    text = text.substr(0, text.find_last_not_of(blanks) + 1);
    if (text.starts_with(no_break_space)) text.remove_prefix(no_break_space.size());
    if (text.ends_with(no_break_space)) text.remove_suffix(no_break_space.size());
  }
  return text;
}

/// Several words with no quote among them. A lone word is more likely a token that lacks its quotes.
bool is_title(std::string_view line) {
  return line.find_first_of("\"=") == std::string_view::npos &&
         line.find_first_of(blanks) != std::string_view::npos;
}

std::vector<Bytes> distinct(std::vector<Bytes> tokens) {
  std::set<Bytes> seen{Bytes()};
  std::erase_if(tokens, [&](const Bytes& token) { return !seen.insert(token).second; });
  return tokens;
}

/// The closing quote is the last on the line, as in AFL++, or else the last before a comment.
std::size_t closing_quote(std::string_view line, std::size_t open) {
  for (std::size_t at = open + 1; at < line.size(); at += line[at] == '\\' ? 2 : 1) {
    if (line[at] != '"') continue;
    const std::string_view rest = trimmed(line.substr(at + 1));
    if (rest.empty() || (rest.front() == '#' && (!line.ends_with('"') || line[at + 1] != '#'))) return at;
  }
  return std::string_view::npos;
}

std::optional<Bytes> parse_line(std::string_view line, const std::string& where, unsigned level) {
  const std::size_t open = line.find('"');
  const std::size_t close = open == std::string_view::npos ? open : closing_quote(line, open);
  if (close == std::string_view::npos) {
    throw UsageError(fmt::format("{}: no quoted value in {}", where, quote(line)), std::string(line_form));
  }
  const std::string_view name = line.substr(0, open);
  if (const std::size_t at = name.find('@'); at != std::string_view::npos) {
    const auto own = parse_integer(trimmed(name.substr(at + 1, name.find('=', at) - at - 1)));
    if (!own) throw UsageError(where + ": the level after @ is not a number", std::string(line_form));
    if (*own > level) return {};
  }
  return unescape(line.substr(open + 1, close - open - 1), where);
}

std::vector<Bytes> read_folder(const Path& folder) {
  std::error_code error;
  std::set<Path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (entry.is_regular_file(error) && !entry.path().filename().string().starts_with('.'))
      files.insert(entry.path());
  }
  std::vector<Bytes> tokens;
  tokens.reserve(files.size());
  for (const Path& file : files) tokens.push_back(read_file(file, 1 << 16));
  return distinct(std::move(tokens));
}

}  // namespace

std::vector<Bytes> parse_dictionary(std::string_view text, const std::string& origin, unsigned level,
                                    const SkipBroken& skip) {
  std::vector<Bytes> tokens;
  bool first = true;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    const std::string_view line = trimmed(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
    if (line.empty() || line.front() == '#' || line.starts_with("```")) continue;
    if (std::exchange(first, false) && is_title(line)) continue;
    try {
      if (auto token = parse_line(line, fmt::format("{}:{}", origin, number), level))
        tokens.push_back(*token);
    } catch (const UsageError& error) {
      if (!skip) throw UsageError(error.what(), "--skip-broken passes over such lines");
      skip("left out " + printable_text(error.what()));
    }
  }
  return distinct(std::move(tokens));
}

std::vector<Bytes> read_dictionary(const Path& path, const SkipBroken& skip) {
  std::string name = path.string();
  std::error_code error;
  std::int64_t level = 0;
  if (const std::size_t at = name.rfind('@');
      at != std::string::npos && !std::filesystem::exists(path, error)) {
    if (const auto given = parse_integer(name.substr(at + 1))) {
      level = std::clamp<std::int64_t>(*given, 0, INT32_MAX);
      name.resize(at);
    }
  }
  auto tokens = std::filesystem::is_directory(name, error)
                    ? read_folder(name)
                    : parse_dictionary(read_text_file(name), name, level, skip);
  if (tokens.empty()) throw UsageError(name + " holds no tokens", std::string(line_form));
  return tokens;
}

std::string format_dictionary(const std::vector<Bytes>& tokens) {
  std::string text;
  std::size_t number = 0;
  for (const Bytes& token : tokens) {
    text += fmt::format("token_{}=\"", ++number);
    for (const unsigned char byte : token) {
      if (byte == '"' || byte == '\\') text += '\\';
      text += byte < ' ' || byte > '~' ? fmt::format("\\x{:02x}", byte) : one_byte(byte);
    }
    text += "\"\n";
  }
  return text;
}

}  // namespace feeler
