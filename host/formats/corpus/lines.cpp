#include "host/formats/corpus/lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/endian.hpp"
#include "base/terminal.hpp"
#include "base/words.hpp"
#include "host/formats/text.hpp"

namespace feeler {
namespace {

/// Spaces and tabs, and the NUL and Ctrl-Z that loggers and DOS leave at the end of a file.
bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r') || c == '\0' || c == '\x1a'; }

ByteReader decode_utf16(ByteReader& stream, std::endian order) {
  return ByteReader([&stream, order](char* to, std::size_t size) {
    std::string text;
    while (text.empty() && stream.peek(2).size() == 2) {
      // Two bytes become at most three. The halves of a surrogate pair stay together.
      const ByteView block = stream.peek(size / 4 * 2);
      const bool splits_pair =
          block.size() > 2 && decode_number(block.substr(block.size() - 2), order) >> 10 == 0x36;
      text = from_utf16(stream.take(block.size() - (splits_pair ? 2 : 0)), order);
    }
    return text.copy(to, size);
  });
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
    : stream_(&stream), file_(file), recognises_(recognises), limit_(limit) {
  if (const auto order = utf16_order_of(stream.peek(4)))
    stream_ = &decoded_.emplace(decode_utf16(stream, *order));
}

std::optional<std::string_view> LineReader::next() {
  while (const auto untidy = next_untidy()) {
    const std::string_view line = tidy(*untidy);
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

std::optional<ByteView> LineReader::next_untidy() {
  // "\r\r\n" is what a Windows line end becomes when it is written in text mode.
  if (after_return_ && stream_->peek(2) == "\r\n") stream_->take(1);
  if (after_return_ && stream_->peek(1) == "\n") stream_->take(1);
  if (stream_->peek(1).empty()) return std::nullopt;
  file_.advance();
  for (std::size_t reach = 256;; reach *= 2) {
    const ByteView bytes = stream_->peek(reach);
    const ByteView before_feed = bytes.substr(0, bytes.find('\n'));
    const std::size_t end = std::min(before_feed.find('\r'), before_feed.size());
    if (end < bytes.size() || bytes.size() < reach) {
      after_return_ = bytes.substr(end).starts_with('\r');
      return stream_->take(std::min(end + 1, bytes.size())).substr(0, end);
    }
    if (reach >= limit_) {
      file_.refuse(fmt::format("the line is longer than {} bytes", format_count(limit_)),
                   "check that this is the file you meant");
    }
  }
}

std::string_view LineReader::tidy(ByteView line) {
  if (std::ranges::any_of(line, [](unsigned char c) { return c >= 0x80 || c == 0x1b; })) {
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

std::vector<std::string> first_lines(ByteView head) {
  const CorpusOptions quiet;
  LogFile file("", quiet);
  ByteReader stream = ByteReader::of_bytes(head);
  LineReader reader(stream, file, nullptr);
  std::vector<std::string> lines;
  while (const auto line = reader.next()) lines.emplace_back(*line);
  if (head.size() >= corpus_limits::sample_bytes && lines.size() > 1) lines.pop_back();
  return lines;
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

std::optional<Duration> time_of_day_in(std::string_view word) {
  if (word.size() < 8 || word[2] != ':' || word[5] != ':') return std::nullopt;
  const auto hours = number_in(word.substr(0, 2), 10);
  const auto minutes = number_in(word.substr(3, 2), 10);
  const auto seconds = time_in(word.substr(6), 1s);
  if (!hours || !minutes || !seconds) return std::nullopt;
  return *hours * 1h + *minutes * 1min + *seconds;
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
