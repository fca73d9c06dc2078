// The readers of bus logs, and how each format is recognised. A reader borrows its stream and file.
#pragma once

#include "host/formats/corpus/lines.hpp"
#include "host/formats/corpus/requests.hpp"

namespace feeler {

/// can-utils' candump, in its log form or its screen form.
bool is_candump_line(std::string_view line);
std::unique_ptr<LogReader> read_candump(ByteReader& stream, LogFile& file);

/// Vector ASC.
bool is_asc_line(std::string_view line);
std::unique_ptr<LogReader> read_asc(ByteReader& stream, LogFile& file);

/// PCAN TRC.
bool is_trc_line(std::string_view line);
std::unique_ptr<LogReader> read_trc(ByteReader& stream, LogFile& file);

/// What python-can prints.
bool is_python_can_line(std::string_view line);
std::unique_ptr<LogReader> read_python_can(ByteReader& stream, LogFile& file);

/// CSV, or columns of text, under headings.
bool has_can_table(const std::vector<std::string>& lines);
std::unique_ptr<LogReader> read_can_table(ByteReader& stream, LogFile& file);

/// Vector BLF.
bool looks_like_blf(ByteView head);
std::unique_ptr<LogReader> read_blf(ByteReader& stream, LogFile& file);

/// pcap and pcapng.
bool looks_like_pcap(ByteView head);
std::unique_ptr<LogReader> read_pcap(ByteReader& stream, LogFile& file);

/// A log with at most one frame on each line.
class TextLogReader : public LogReader {
 public:
  TextLogReader(ByteReader& stream, LogFile& file, LineReader::Recogniser recognises)
      : file_(file), lines_(stream, file, recognises) {}

  bool read(Requests& requests) final {
    const auto line = lines_.next();
    if (!line) return false;
    split_at_blanks(*line, words_);
    if (const auto frame = parse(words_)) requests.add(*frame);
    return true;
  }

 protected:
  /// Gets at least one word. Throws BrokenRecord.
  virtual std::optional<LoggedFrame> parse(Words words) = 0;

  LogFile& file_;

 private:
  LineReader lines_;
  std::vector<std::string_view> words_;
};

inline bool is_direction(std::string_view word) { return is_word(word, "rx") || is_word(word, "tx"); }

}  // namespace feeler
