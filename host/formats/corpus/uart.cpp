#include "host/formats/corpus/uart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/error.hpp"
#include "base/words.hpp"
#include "host/formats/corpus/uart_rows.hpp"

namespace feeler {
namespace {

/// A pause of this many times the usual step from byte to byte ends a message. Modbus asks for 3.5 idle
/// bytes.
constexpr int steps_in_pause = 4;

/// Reads a value in any of the notations of Saleae's software. Bare digits may be characters or numbers.
class ByteNotation {
 public:
  void declare_hex() {
    numbers_.declare("hex");
    has_numbers_ = true;
  }

  void observe(const std::string& value) {
    if (value.size() < 2 || !number_in(value, 16)) return;
    has_numbers_ = true;
    numbers_.observe(value);
  }

  /// Throws BrokenRecord.
  char byte_of(const std::string& value) const {
    const auto number = number_of(value);
    if (!number || *number > 0xff) throw BrokenRecord{quote(value) + " is not a byte"};
    return static_cast<char>(*number);
  }

 private:
  std::optional<std::uint32_t> number_of(std::string value) const {
    if (value.size() == 1 && !has_numbers_) return byte_at(value, 0);
    const std::string lower = lower_case_of(value);
    if (const std::size_t at = lower.rfind("(0x"); at != lower.npos && value.ends_with(')'))
      return number_in(value.substr(at + 3, value.size() - at - 4), 16);
    if (lower == "comma") return ',';
    if (value == "' '") return ' ';
    if (value == R"(""")") return '"';
    if (value.size() > 2 && value.starts_with('\'') && value.ends_with('\''))
      return number_in(value.substr(1, value.size() - 2), 10);
    if (lower.starts_with("\\x")) return number_in(value.substr(2), 16);
    if (const std::size_t at = std::string_view("0tnr\\").find(lower.back());
        value.size() == 2 && value[0] == '\\' && at != value.npos)
      return byte_at(ByteView("\0\t\n\r\\", 5), at);
    if (!lower.starts_with("0b") || value.size() == 2) return numbers_.value_of(value, 10);
    std::erase(value, ' ');
    return number_in(value.substr(2), 2);
  }

  Radix numbers_{2};
  bool has_numbers_ = false;
};

class UartExport final : public EntrySource {
 public:
  UartExport(ByteReader& stream, LogFile& file) : file_(file), rows_(stream, file) {}

  /// Learns the notation and the rhythm from the start of the file.
  void survey(ByteView head) {
    const CorpusOptions quiet;
    LogFile nameless("", quiet);
    ByteReader stream = ByteReader::of_bytes(head);
    UartRows rows(stream, nameless);
    std::vector<UartRow> sample;
    for (bool more = true; more;) {
      try {
        auto row = rows.next();
        more = row.has_value();
        if (more && !row->has_error && row->channel == wanted_.value_or(row->channel))
          sample.push_back(std::move(*row));
      } catch (const BrokenRecord&) {  // NOLINT(bugprone-empty-catch): it is reported when its line is read
      }
    }
    if (head.size() == corpus_limits::sample_bytes && !sample.empty()) sample.pop_back();
    if (rows.is_sigrok()) notation_.declare_hex();
    for (const UartRow& row : sample) notation_.observe(row.value);
    choose_parting(sample);
  }

  std::optional<Entry> next() override {
    while (!ended_) {
      try {
        const auto row = rows_.next();
        ended_ = !row;
        is_damaged_ |= ended_ && may_have_lost_its_end();
        if (auto entry = row ? add(*row) : end_message()) return entry;
      } catch (const BrokenRecord& error) {
        file_.broken(error.cause);
        has_lost_byte_ = true;
      }
    }
    file_.finish();
    if (count_ > 0) return std::nullopt;
    throw UsageError(
        file_.shown_name() + " holds no whole message" + (wanted_ ? " on channel " + quote(*wanted_) : ""),
        other_channel_ ? "it has the channel " + quote(*other_channel_)
                       : "check the analyser's baud rate, and export the bytes in hex");
  }

 private:
  void choose_parting(const std::vector<UartRow>& sample) {
    Bytes bytes;
    std::vector<Duration> steps;
    for (std::size_t at = 0; at < sample.size(); ++at) {
      if (at > 0 && sample[at].time > sample[at - 1].time && sample[at - 1].time)
        steps.push_back(*sample[at].time - *sample[at - 1].time);
      try {
        bytes += notation_.byte_of(sample[at].value);
      } catch (const BrokenRecord&) {  // NOLINT(bugprone-empty-catch): as above
      }
    }
    const auto is_typed = [](unsigned char c) {
      return std::isprint(c) != 0 ||
             ByteView("\r\n\t\b\x1b\x7f\x03").find(static_cast<char>(c)) != ByteView::npos;
    };
    is_text_ = std::ranges::all_of(bytes, is_typed) && bytes.find_first_of("\r\n") != bytes.npos &&
               2 * std::ranges::count_if(bytes, [](char c) { return c >= ' '; }) >= std::ssize(bytes);
    if (is_text_) return file_.note("each line of text is one input");
    if (steps.empty()) return file_.note("it has no times to part its bytes by, so they are one input");
    // The lower quartile is a step inside a message, even where most messages are short.
    std::ranges::sort(steps);
    pause_ = std::min(steps[steps.size() / 4], longest_log_time / steps_in_pause) * steps_in_pause;
    file_.note(
        fmt::format("a pause of {} times the usual step from byte to byte ends an input", steps_in_pause));
  }

  /// Returns the message that this byte shows to have ended, if any.
  std::optional<Entry> add(const UartRow& row) {
    if (wanted_ && row.channel != *wanted_) {
      other_channel_ = row.channel;
      return std::nullopt;
    }
    if (row.channel != channel_.value_or(row.channel)) {
      file_.refuse(fmt::format("it has the channels {} and {}", quote(*channel_), quote(row.channel)),
                   "name the one that goes to the device with --log-channel");
    }
    channel_ = row.channel;
    if (row.value.empty()) {
      is_damaged_ = true;  // sigrok reports an error after its byte
      return std::nullopt;
    }
    const char byte = notation_.byte_of(row.value);
    const bool is_break = row.has_error && byte == 0;
    const bool has_paused = pause_ && row.time && last_time_ && *row.time - *last_time_ > *pause_;
    const bool has_line_ended =
        is_text_ && (message_.ends_with('\n') || (message_.ends_with('\r') && byte != '\n'));
    // A byte that was lost between two messages could be of either.
    is_damaged_ |= may_have_lost_its_end();
    auto entry = is_break || has_paused || has_line_ended ? end_message() : std::nullopt;
    last_time_ = row.time;
    if (is_break) return entry;
    if (message_.empty()) {
      place_ = file_.place();
      time_ = rows_.is_sigrok() ? std::nullopt : row.time;
    }
    if (message_.size() == corpus_limits::input_bytes) {
      file_.refuse(fmt::format("a message is longer than the limit of {} bytes",
                               format_count(corpus_limits::input_bytes)),
                   "export a shorter part of the capture");
    }
    message_ += byte;
    is_damaged_ |= std::exchange(has_lost_byte_, false) || row.has_error;
    return entry;
  }

  bool may_have_lost_its_end() const { return has_lost_byte_ && !(is_text_ && message_.ends_with('\n')); }

  std::optional<Entry> end_message() {
    Bytes message = std::exchange(message_, {});
    if (message.empty()) return std::nullopt;
    if (std::exchange(is_damaged_, false)) {
      file_.warn(place_, "left out a message with a damaged byte");
      return std::nullopt;
    }
    if (count_++ == 0) start_ = time_.value_or(0s);
    return Entry{.source = file_.source(place_),
                 .content = {{}, std::move(message)},
                 .time = time_ ? std::optional(*time_ - start_) : std::nullopt};
  }

  LogFile& file_;
  UartRows rows_;
  const std::optional<std::string>& wanted_ = file_.options().addresses.channel;
  std::optional<std::string> channel_, other_channel_;
  ByteNotation notation_;
  bool is_text_ = false;
  std::optional<Duration> pause_, last_time_;

  Bytes message_;
  std::uint64_t place_ = 0;       ///< of the message's first byte
  std::optional<Duration> time_;  ///< likewise
  bool is_damaged_ = false;
  bool has_lost_byte_ = false;  ///< to a broken row, since the last byte

  Duration start_{};
  std::uint64_t count_ = 0;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<EntrySource> open_uart_export(ByteReader& stream, LogFile& file) {
  const Bytes head(stream.peek(corpus_limits::sample_bytes));
  auto source = std::make_unique<UartExport>(stream, file);
  source->survey(head);
  return source;
}

}  // namespace feeler
