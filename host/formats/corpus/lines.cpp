#include "host/formats/corpus/lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/terminal.hpp"
#include "base/words.hpp"
#include "host/formats/text.hpp"

namespace feeler {
namespace {

constexpr ByteView little_endian_mark = "\xff\xfe";
constexpr ByteView big_endian_mark = "\xfe\xff";

/// Spaces and tabs, and the NUL and Ctrl-Z that loggers and DOS leave at the end of a file.
bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r') || c == '\0' || c == '\x1a'; }

ByteView utf16_mark_of(ByteView head) {
  if (head.size() < 2) return {};
  const bool two_units =
      head.size() == 4 && (head[0] == 0) == (head[2] == 0) && (head[1] == 0) == (head[3] == 0);
  if (head.starts_with(little_endian_mark) || (two_units && head[0] != 0 && head[1] == 0))
    return little_endian_mark;
  if (head.starts_with(big_endian_mark) || (two_units && head[0] == 0 && head[1] != 0))
    return big_endian_mark;
  return {};
}

/// The size of what word processors and terminals put where a blank belongs, or 0: a no-break
/// space, a zero-width space, a byte-order mark or an escape sequence.
std::size_t odd_blank_size(std::string_view text) {
  for (const std::string_view odd : {"\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x8b", "\xef\xbb\xbf"}) {
    if (text.starts_with(odd)) return odd.size();
  }
  return escape_sequence_size(text);
}

}  // namespace

LineReader::LineReader(ByteReader& stream, LogFile& file, Recogniser recognises, std::size_t limit)
    : stream_(stream),
      file_(file),
      recognises_(recognises),
      limit_(limit),
      utf16_mark_(utf16_mark_of(stream.peek(4))) {
  if (!utf16_mark_.empty()) unit_ = 2;
}

std::optional<std::string_view> LineReader::next() {
  while (const auto encoded = next_encoded()) {
    const std::string_view line = tidy(*encoded);
    if (line.empty()) continue;
    if (recognises_ != nullptr && !recognises_(line) && titles_ < corpus_limits::title_lines) {
      if (line.starts_with('#')) continue;
      ++titles_;
      file_.warn("left out as a title: " + quote(line));
      continue;
    }
    recognises_ = nullptr;
    return line;
  }
  return std::nullopt;
}

std::optional<ByteView> LineReader::next_encoded() {
  // "\r\r\n" is what a Windows line end becomes when it is written in text mode.
  if (after_return_ && next_is("\r\n")) stream_.take(unit_);
  if (after_return_ && next_is("\n")) stream_.take(unit_);
  if (stream_.peek(1).empty()) return std::nullopt;
  file_.advance();
  for (std::size_t reach = 256;; reach *= 2) {
    const ByteView bytes = stream_.peek(reach);
    const std::size_t end = find_line_end(bytes);
    if (end < bytes.size() || bytes.size() < reach) {
      after_return_ = bytes.substr(end, unit_).find('\r') != ByteView::npos;
      return stream_.take(std::min(end + unit_, bytes.size())).substr(0, end);
    }
    if (reach >= limit_) {
      file_.refuse(fmt::format("the line is longer than {} bytes", format_count(limit_)),
                   "check that this is the file you meant");
    }
  }
}

std::size_t LineReader::find_line_end(ByteView bytes) const {
  if (unit_ == 1) {
    bytes = bytes.substr(0, bytes.find('\n'));
    return bytes.substr(0, bytes.find('\r')).size();
  }
  const std::size_t low = utf16_mark_ == little_endian_mark ? 0 : 1;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    if ((bytes[at + low] == '\n' || bytes[at + low] == '\r') && bytes[at + 1 - low] == 0) return at;
  }
  return bytes.size();
}

bool LineReader::next_is(std::string_view ascii) {
  Bytes encoded;
  for (const char c : ascii) {
    if (utf16_mark_ == big_endian_mark) encoded += '\0';
    encoded += c;
    if (utf16_mark_ == little_endian_mark) encoded += '\0';
  }
  return stream_.peek(encoded.size()) == encoded;
}

std::string_view LineReader::tidy(ByteView line) {
  std::string decoded;
  if (unit_ == 2) line = decoded = normalise_text(Bytes(utf16_mark_).append(line));
  if (unit_ == 2 || std::ranges::any_of(line, [](unsigned char c) { return c >= 0x80 || c == 0x1b; })) {
    tidied_.clear();
    while (!line.empty()) {
      const std::size_t odd = odd_blank_size(line);
      tidied_ += odd > 0 ? ' ' : line.front();
      line.remove_prefix(std::max<std::size_t>(odd, 1));
    }
    line = tidied_;
  }
  while (!line.empty() && is_blank(line.front())) line.remove_prefix(1);
  while (!line.empty() && is_blank(line.back())) line.remove_suffix(1);
  return line;
}

void split_at_blanks(std::string_view line, std::vector<std::string_view>& words) {
  words.clear();
  for (std::size_t at = 0; at < line.size(); ++at) {
    const std::size_t start = at;
    while (at < line.size() && !is_blank(line[at])) ++at;
    if (at > start) words.push_back(line.substr(start, at - start));
  }
}

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  split_at_blanks(line, words);
  return words;
}

bool is_word(std::string_view word, std::string_view lower) {
  return std::ranges::equal(word, lower, {},
                            [](char c) { return c >= 'A' && c <= 'Z' ? char(c + 'a' - 'A') : c; });
}

std::optional<std::uint32_t> number_in(std::string_view word, int base) {
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value, base);
  if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
  return value;
}

std::optional<Duration> time_in(std::string_view word, Duration unit) {
  const bool negative = word.starts_with('-');  // before a logger's trigger
  if (negative) word.remove_prefix(1);
  const std::size_t point =
      std::ranges::find_if(word, [](char c) { return c == '.' || c == ','; }) - word.begin();
  const auto whole = number_in(word.substr(0, point), 10);
  if (!whole) return std::nullopt;
  Duration time = unit * *whole;
  for (const char digit : word.substr(std::min(point + 1, word.size()))) {
    if (digit < '0' || digit > '9') return std::nullopt;
    unit /= 10;
    time += unit * (digit - '0');
  }
  return negative ? -time : time;
}

Duration add_times(Duration a, Duration b) { return std::clamp(a + b, -longest_log_time, longest_log_time); }

Bytes bytes_in(Words words, std::size_t count, int base) {
  if (words.size() < count) {
    throw BrokenRecord{
        fmt::format("the frame should have {}, and has {}", count_of(count, "data byte"), words.size())};
  }
  Bytes bytes;
  for (const std::string_view word : words.first(count)) {
    const auto value = number_in(word, base);
    if (!value || *value > 0xff || (base == 16 && word.size() != 2)) {
      throw BrokenRecord{
          fmt::format("{} is not a data byte in {}", quote(word), base == 16 ? "hex" : "decimal")};
    }
    push_byte(bytes, *value);
  }
  return bytes;
}

}  // namespace feeler
