// Log form:     (1700000000.123456) can0 7E0#0322F190 R
// Screen form:  (2024-01-02 03:04:05.678901)  can0  TX - -  7E0   [4]  03 22 F1 90   '."..'
#include <fmt/core.h>

#include <algorithm>

#include "host/formats/corpus/logs.hpp"

namespace feeler {
namespace {

constexpr std::uint32_t error_flag = 0x20000000;

/// "7E0#...", where the id has 3 digits, 8, or 5 for CAN XL.
bool is_compact_frame(std::string_view word) {
  const std::size_t width = word.find('#');
  return (width == 3 || width == 5 || width == 8) && number_in(word.substr(0, width), 16);
}

/// "[8]", "[08]" for CAN FD, or "{E}" for a length code.
bool is_length(std::string_view word) {
  return word.size() >= 3 &&
         ((word.front() == '[' && word.back() == ']') || (word.front() == '{' && word.back() == '}'));
}

/// The width decides between 11 and 29 bits. Nothing for an error frame.
std::optional<CanId> id_in(std::string_view word) {
  const auto value = number_in(word, 16);
  const bool extended = word.size() == 8;
  if (value && extended && (*value & error_flag) != 0) return std::nullopt;
  if (!value || (!extended && (word.size() != 3 || *value > CanId::max_standard))) {
    throw BrokenRecord{quote(word) + " is not a CAN id of 3 hex digits up to 7FF, or of 8"};
  }
  return CanId{*value & CanId::max_extended, extended};
}

class Candump final : public TextLogReader {
 public:
  Candump(ByteReader& stream, LogFile& file) : TextLogReader(stream, file, is_candump_line) {}

 private:
  std::optional<LoggedFrame> parse(Words words) override {
    if (words[0].starts_with('#')) return std::nullopt;
    if (is_word(words[0], "dropcount:")) {
      file_.warn("candump lost frames here");
      return std::nullopt;
    }
    LoggedFrame frame;
    if (words[0].starts_with('(')) frame.time = take_time(words);
    const std::size_t compact = std::ranges::find_if(words, is_compact_frame) - words.begin();
    const std::size_t length = std::ranges::find_if(words, is_length) - words.begin();
    const bool screen_form = length < compact && length > 0;
    if (!screen_form && compact >= std::min<std::size_t>(words.size(), 2)) {
      if (after_error_frame_ && !frame.time) return std::nullopt;  // candump -e explains it
      throw BrokenRecord{R"(the line has no frame such as "7E0#0322F190" or "7E0 [2] 01 3E")"};
    }
    const std::size_t id_at = screen_form ? length - 1 : compact;
    if (id_at > 0) frame.channel = words[0];
    after_error_frame_ = false;
    const bool has_data =
        screen_form ? parse_screen(words.subspan(id_at), frame) : parse_compact(words.subspan(id_at), frame);
    return has_data ? std::optional(std::move(frame)) : std::nullopt;
  }

  bool take_id(std::string_view word, LoggedFrame& frame) {
    const auto id = id_in(word);
    after_error_frame_ = !id;
    frame.id = id.value_or(CanId{});
    return id.has_value();
  }

  bool parse_compact(Words words, LoggedFrame& frame) {
    const std::size_t width = words[0].find('#');
    std::string_view data = words[0].substr(width + 1);
    if (words.size() > 1 && !is_word(words[1], "r") && !is_word(words[1], "t") &&
        !words[1].starts_with('#')) {
      throw BrokenRecord{quote(words[1]) + " follows the frame, where only R or T may"};
    }
    const bool xl = width == 5 || data.find(':') != data.npos;
    if (xl || !take_id(words[0].substr(0, width), frame) || begins_with_word(data, "r")) return false;

    const bool fd = data.starts_with('#');
    if (fd && !number_in(data.substr(1, 1), 16))
      throw BrokenRecord{"a digit of CAN FD flags should follow ##"};
    std::string digits(fd ? data.substr(2) : data.substr(0, data.find('_')));
    std::erase(digits, '.');
    auto bytes = from_hex(digits);
    if (!bytes) throw BrokenRecord{fmt::format("the data {} is not pairs of hex digits", quote(data))};
    if (bytes->size() > (fd ? fd_frame_size : classic_frame_size)) {
      throw BrokenRecord{
          fmt::format("{} bytes do not fit in a {} frame", bytes->size(), fd ? "CAN FD" : "CAN")};
    }
    frame.data = std::move(*bytes);
    return true;
  }

  /// `words` start at the id.
  bool parse_screen(Words words, LoggedFrame& frame) {
    const std::string_view digits = words[1].substr(1, words[1].size() - 2);
    const Words data = words.subspan(2);
    const bool xl = digits.size() == 4;
    if (!take_id(words[0], frame) || xl || (!data.empty() && is_word(data[0], "remote"))) return false;
    const bool is_code = words[1].front() == '{';
    const auto length = number_in(digits, is_code ? 16 : 10);
    if (!length || *length > fd_frame_size) throw BrokenRecord{quote(words[1]) + " is not a frame's length"};
    const std::size_t size = is_code ? std::min<std::size_t>(*length, classic_frame_size) : *length;
    frame.data = bytes_in(data, size, 16);
    if (data.size() > size && !data[size].starts_with('\'') && !data[size].starts_with('#')) {
      throw BrokenRecord{fmt::format("{} follows the frame's {} bytes", quote(data[size]), size)};
    }
    return true;
  }

  /// Removes the words in parentheses. A date may be in any form, since only midnight matters.
  Duration take_time(Words& words) {
    const auto last = std::ranges::find_if(words, [](std::string_view word) { return word.ends_with(')'); });
    if (last == words.end()) throw BrokenRecord{"the timestamp has no closing parenthesis"};
    const bool has_date = last != words.begin() && last->find(':') != std::string_view::npos;
    std::string_view text = last->substr(0, last->size() - 1);
    if (text.starts_with('(')) text.remove_prefix(1);
    words = Words(last + 1, words.end());
    const auto time = has_date ? time_of_day_in(text) : time_in(text, 1s);
    if (!time) throw BrokenRecord{quote(text) + " is not a timestamp"};

    if (has_date && *time < previous_ - 12h) midnights_ = add_times(midnights_, 24h);
    // `candump -td` and `-tz` write the same form. Gaps show themselves by falling back.
    if (!has_date && text.find('.') == 3 && *time < previous_ / 2) gaps_ = true;
    previous_ = *time;
    sum_ = add_times(sum_, *time);
    return gaps_ ? sum_ : add_times(midnights_, *time);
  }

  Duration previous_{}, sum_{}, midnights_{};
  bool gaps_ = false;
  bool after_error_frame_ = false;
};

}  // namespace

bool is_candump_line(std::string_view line) {
  const auto words = words_of(line);
  if (line.starts_with('#')) return false;
  if (words.size() > 1 && line.starts_with('(') && words[0].ends_with(')') && words[0].size() > 8 &&
      time_in(words[0].substr(1, words[0].size() - 2), 1s)) {
    return true;
  }
  for (std::size_t at = 0; at < std::min<std::size_t>(words.size(), 8); ++at) {
    if (at <= 3 && is_compact_frame(words[at])) return true;
    const bool after_id =
        at >= 2 && (words[at - 1].size() == 3 || words[at - 1].size() == 8) && number_in(words[at - 1], 16);
    if (after_id && is_length(words[at])) return true;
  }
  return false;
}

std::unique_ptr<LogReader> read_candump(ByteReader& stream, LogFile& file) {
  return std::make_unique<Candump>(stream, file);
}

}  // namespace feeler
