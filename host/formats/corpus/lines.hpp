// Text of any size, line by line and word by word, however it was saved.
#pragma once

#include <span>

#include "host/formats/corpus/byte_reader.hpp"
#include "host/formats/corpus/limits.hpp"
#include "host/formats/corpus/log_file.hpp"

namespace feeler {

/// Reads UTF-8, a Windows code page or UTF-16, with any line ends.
class LineReader {
 public:
  /// Whether a line belongs to the format, even if it is broken. Those before the first that does
  /// are titles, unless they start with "#".
  using Recogniser = bool (*)(std::string_view line);

  LineReader(ByteReader& stream, LogFile& file, Recogniser recognises,
             std::size_t limit = corpus_limits::line_bytes);
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;

  /// The next line that is neither blank nor a title, trimmed. It lasts until the next call.
  std::optional<std::string_view> next();
  /// Whether that line ended with a CR that no LF follows. This ends the line's life.
  bool ended_with_lone_return() {
    return after_return_ && stream_->peek(1) != "\n" && stream_->peek(2) != "\r\n";
  }

 private:
  std::optional<ByteView> next_untidy();
  std::string_view tidy(ByteView line);

  std::optional<ByteReader> decoded_;  ///< of UTF-16
  ByteReader* stream_;
  LogFile& file_;
  Recogniser recognises_;  ///< null once the titles are over
  std::size_t limit_;      ///< of a line's bytes; a power of two
  std::size_t titles_ = 0;
  bool after_return_ = false;
  std::string tidied_;
};

/// The lines in the start of a file, as a LineReader gives them, less one that may be cut off.
std::vector<std::string> first_lines(ByteView head);

using Words = std::span<const std::string_view>;

/// Splits at blanks into `words`, whose storage is reused from line to line.
void split_at_blanks(std::string_view line, std::vector<std::string_view>& words);
std::vector<std::string_view> words_of(std::string_view line);

/// Compares without regard to case. `lower` is in lower case.
bool is_word(std::string_view word, std::string_view lower);
inline bool begins_with_word(std::string_view text, std::string_view lower) {
  return is_word(text.substr(0, lower.size()), lower);
}

std::optional<std::uint32_t> number_in(std::string_view word, int base);
/// "12.5" or "12,5", as that many of `unit`.
std::optional<Duration> time_in(std::string_view word, Duration unit);
/// "03:04:05.678901".
std::optional<Duration> time_of_day_in(std::string_view word);
/// Times in a file are untrusted, so sums stop at a value that cannot overflow again.
Duration add_times(Duration a, Duration b);
inline constexpr Duration longest_log_time = Duration::max() / 2;

/// The first `count` words as one byte each. Throws BrokenRecord.
Bytes bytes_in(Words words, std::size_t count, int base);

}  // namespace feeler
