// Classic:  1.5 1 7E0 Tx d 8 03 22 F1 90 00 00 00 00  Length = 0 BitCount = 0 ID = 2016
// CAN FD:   1.5 CANFD 1 Tx 7E0 [name] brs esi code length data...
// Dates are never parsed, so their language does not matter.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "host/formats/corpus/logs.hpp"

namespace feeler {
namespace {

constexpr std::size_t names_remembered = 256;

bool is_base_line(Words words) {
  return words.size() >= 2 && is_word(words[0], "base") &&
         (is_word(words[1], "hex") || is_word(words[1], "dec"));
}

bool is_header(Words words) {
  constexpr std::string_view starts[] = {"date",  "base", "internal", "no",
                                         "begin", "end",  "start",    "version"};
  return words[0].starts_with("//") ||
         std::ranges::any_of(starts, [&](std::string_view start) { return is_word(words[0], start); });
}

std::optional<CanId> id_in(std::string_view word, int base) {
  const bool marked = word.ends_with('x') || word.ends_with('X');
  const auto value = number_in(word.substr(0, word.size() - (marked ? 1 : 0)), base);
  if (!value || *value > CanId::max_extended) return std::nullopt;
  return CanId{*value, marked || *value > CanId::max_standard};
}

/// The "ID = 2016" at the end of a line, which is always decimal.
std::optional<CanId> trailing_id(Words words) {
  for (std::size_t at = 0; at + 2 < words.size(); ++at) {
    if (is_word(words[at], "id") && words[at + 1] == "=") return id_in(words[at + 2], 10);
  }
  return std::nullopt;
}

class Asc final : public TextLogReader {
 public:
  Asc(ByteReader& stream, LogFile& file)
      : TextLogReader(stream, file,
                      [](std::string_view line) { return is_header(words_of(line)) || is_asc_line(line); }) {}

 private:
  std::optional<LoggedFrame> parse(Words words) override {
    const auto time = time_in(words[0], 1s);
    if (!time) {
      parse_header(words);
      return std::nullopt;
    }
    now_ = relative_ ? add_times(now_, *time) : *time;
    if (words.size() < 3) {
      if (words.size() == 1 || number_in(words[1], 10) || is_word(words[1], "canfd"))
        throw BrokenRecord{"the line is cut short"};
      return std::nullopt;
    }
    if (is_word(words[1], "canfd")) return parse_fd(words.subspan(2));
    if (number_in(words[1], 10)) return parse_classic(words.subspan(1));
    return std::nullopt;  // another bus, or a status
  }

  void parse_header(Words words) {
    if (is_word(words[0], "base")) {
      if (!is_base_line(words)) throw BrokenRecord{"the base is neither hex nor dec"};
      base_ = is_word(words[1], "hex") ? 16 : 10;
      relative_ = is_word(words.back(), "relative");
    } else if (!is_header(words) && !words[0].starts_with('#')) {
      if (std::ranges::any_of(words, is_direction))
        throw BrokenRecord{quote(words[0]) + " is not a timestamp"};
      file_.warn("left out a line that starts with " + quote(words[0]) + " and not with a time");
    }
  }

  /// From the channel on. "TxRq" is only a request to send, and the frame follows as "Tx".
  std::optional<LoggedFrame> parse_classic(Words words) {
    if (words.size() < 3 || !is_direction(words[2])) {
      const bool is_frame = id_in(words[1], base_) && (words.size() < 3 || !is_word(words[2], "txrq"));
      if (is_frame) throw BrokenRecord{"Rx or Tx should follow the id"};
      return std::nullopt;
    }
    if (words.size() > 3 && is_word(words[3], "r")) return std::nullopt;
    if (words.size() < 5 || !is_word(words[3], "d"))
      throw BrokenRecord{"d and the length should follow Rx or Tx"};
    auto code = number_in(words[4], base_);
    if (!code && words[4].size() == 1) code = number_in(words[4], 16);
    if (!code || *code > fd_frame_size) throw BrokenRecord{quote(words[4]) + " is not a frame's length"};
    // Codes 9 to 15 mean 8 bytes. python-can writes a longer frame's size here.
    const std::size_t size = *code > 15 ? *code : std::min<std::size_t>(*code, classic_frame_size);
    Bytes data = bytes_in(words.subspan(5), size, base_);

    // A symbolic name such as "ACC" would also pass for hex.
    const bool may_be_name = words[1][0] > '9';
    const auto written = id_in(words[1], base_);
    const auto stated = may_be_name || !written ? trailing_id(words) : std::nullopt;
    return frame_of(stated ? stated : written, words[1], words[0], std::move(data));
  }

  /// From the channel on.
  std::optional<LoggedFrame> parse_fd(Words words) {
    if (words.size() > 1 && !is_direction(words[1])) return std::nullopt;
    if (words.size() > 2 && is_word(words[2], "errorframe")) return std::nullopt;
    const bool has_name = words.size() > 3 && words[3] != "0" && words[3] != "1";
    const std::size_t length_at = has_name ? 7 : 6;
    if (words.size() <= length_at) throw BrokenRecord{"the line is cut short"};
    const auto size = number_in(words[length_at], 10);
    if (!size || *size > fd_frame_size)
      throw BrokenRecord{quote(words[length_at]) + " is not a frame's length"};
    if (*size == 0) return std::nullopt;  // remote
    return frame_of(id_in(words[2], base_), words[2], words[0],
                    bytes_in(words.subspan(length_at + 1), *size, base_));
  }

  std::optional<LoggedFrame> frame_of(std::optional<CanId> id, std::string_view name,
                                      std::string_view channel, Bytes data) {
    if (id) return LoggedFrame{*id, std::move(data), std::string(channel), now_};
    if (name[0] >= '0' && name[0] <= '9') throw BrokenRecord{quote(name) + " is not a CAN id"};
    if (names_.size() < names_remembered && names_.emplace(name.substr(0, 64)).second) {
      file_.warn(
          fmt::format("left out the frames named {}, whose id is not in the log; export it with numeric ids",
                      quote(name)));
    }
    return std::nullopt;
  }

  int base_ = 16;
  bool relative_ = false;
  Duration now_{};
  std::set<std::string> names_;
};

}  // namespace

bool is_asc_line(std::string_view line) {
  const auto words = words_of(line);
  if (is_base_line(words)) return true;
  if (words.size() < 5 || !time_in(words[0], 1s) || number_in(words[0], 10) || !is_direction(words[3]))
    return false;
  return is_word(words[1], "canfd") ||
         (number_in(words[1], 10) && (is_word(words[4], "d") || is_word(words[4], "r")));
}

std::unique_ptr<LogReader> read_asc(ByteReader& stream, LogFile& file) {
  return std::make_unique<Asc>(stream, file);
}

}  // namespace feeler
