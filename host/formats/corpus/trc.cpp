// Every version is a row of columns, which version 2 names by letter in its $COLUMNS line:
// N number, O offset in ms, T type, B bus, I id, L or l length, D data, and some that do not matter.
#include <fmt/core.h>

#include <algorithm>

#include "host/formats/corpus/logs.hpp"

namespace feeler {
namespace {

constexpr std::string_view version_key = ";$fileversion";
constexpr std::string_view columns_key = ";$columns";
constexpr std::uint32_t status_id = 0xFFFFFFFF;

/// The letters before the data, in lower case. In version 1 the type is the direction.
std::string columns_of_version(std::string_view version) {
  constexpr std::pair<std::string_view, const char*> versions[] = {{"1.0", "noil"},   {"1.1", "notil"},
                                                                   {"1.2", "nobtil"}, {"1.3", "nobtirl"},
                                                                   {"2.0", "notidl"}, {"2.1", "notbidrl"}};
  const auto* known = std::ranges::find(versions, version, [](const auto& row) { return row.first; });
  return known == std::end(versions) ? "" : known->second;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> lower) {
  return std::ranges::any_of(lower, [&](std::string_view other) { return is_word(word, other); });
}
bool is_data_type(std::string_view word) {
  return is_one_of(word, {"dt", "rx", "tx", "fd", "fb", "fe", "bi"});
}
/// Remote frames, statuses, errors, events and CAN XL.
bool is_other_type(std::string_view word) {
  return is_one_of(word, {"rr", "st", "ec", "er", "ev", "warng", "error", "xl", "pe", "of", "en"});
}

/// For a file with no version line: 1.0, or a later one whose header was cut off.
std::string columns_of_row(Words words) {
  const auto direction = std::ranges::find_if(words, is_direction) - words.begin();
  if (!words[0].ends_with(')')) return columns_of_version(direction == 4 ? "2.0" : "2.1");
  if (direction == 2) return columns_of_version("1.1");
  if (direction == 3 && words.size() > 5) return columns_of_version(words[5] == "-" ? "1.3" : "1.2");
  return columns_of_version("1.0");
}

/// What follows the "=" in a header line, in lower case and without blanks.
std::string value_of(Words words) {
  std::string text;
  for (const std::string_view word : words) text += word;
  std::ranges::transform(text, text.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return text.substr(text.find('=') + 1);
}

class Trc final : public TextLogReader {
 public:
  Trc(ByteReader& stream, LogFile& file)
      : TextLogReader(stream, file,
                      [](std::string_view line) { return line.starts_with(';') || is_trc_line(line); }) {}

 private:
  std::optional<LoggedFrame> parse(Words words) override {
    if (words[0].starts_with(';') || words[0].starts_with('#')) {
      parse_header(words);
      return std::nullopt;
    }
    if (columns_.empty() && !version_.empty()) {
      file_.refuse(
          fmt::format("TRC version {} is not known, and the file has no $COLUMNS line", quote(version_)),
          "save it as version 2.1");
    }
    if (columns_.empty()) columns_ = columns_of_row(words);
    const auto column = [&](char letter) {
      const std::size_t at = columns_.find(letter);
      if (at != columns_.npos && at >= words.size()) throw BrokenRecord{"the line is cut short"};
      return at == columns_.npos ? std::string_view() : words[at];
    };

    const auto time = time_in(column('o'), 1ms);
    if (!time) throw BrokenRecord{quote(column('o')) + " is not a time offset"};
    if (const auto type = column('t'); !type.empty() && !is_data_type(type)) {
      if (!is_other_type(type)) throw BrokenRecord{quote(type) + " is not a type of row"};
      return std::nullopt;
    }
    const auto id = number_in(column('i'), 16);
    if (id == status_id) return std::nullopt;
    if (!id || *id > CanId::max_extended) throw BrokenRecord{quote(column('i')) + " is not a CAN id"};
    const auto length = number_in(column('l'), 10);
    if (!length || words.size() < columns_.size())
      throw BrokenRecord{quote(column('l')) + " is not a frame's length"};
    const Words data = words.subspan(columns_.size());
    if (!data.empty() && is_one_of(data[0], {"rtr", "error"})) return std::nullopt;
    const std::size_t size = size_of(*length, data.size());
    if (size > fd_frame_size) return std::nullopt;  // a J1939 message, joined already
    const bool extended = column('i').size() > 4 || *id > CanId::max_standard;
    return LoggedFrame{{*id, extended}, bytes_in(data, size, 16), std::string(column('b')), time};
  }

  /// The column holds a size or a length code, and writers disagree on which. The row tells.
  static std::size_t size_of(std::size_t length, std::size_t present) {
    const bool is_code = length > classic_frame_size && length <= 15 &&
                         (present == classic_frame_size || present == size_of_length_code(length));
    if (is_code) return present;
    if (present > length)
      throw BrokenRecord{fmt::format("the length is {}, and {} words of data follow", length, present)};
    return length;
  }

  void parse_header(Words words) {
    if (begins_with_word(words[0], version_key)) {
      version_ = value_of(words);
      std::ranges::replace(version_, ',', '.');
      columns_ = columns_of_version(version_);
    } else if (begins_with_word(words[0], columns_key)) {
      std::string columns = value_of(words);
      std::erase(columns, ',');
      const bool has_all = std::ranges::all_of(
          std::string_view("oil"), [&](char letter) { return columns.find(letter) != columns.npos; });
      if (!has_all || !columns.ends_with('d')) {
        file_.refuse("$COLUMNS should name O, I and L, and end with D",
                     "save the trace with the default columns");
      }
      columns_ = columns.substr(0, columns.size() - 1);
    }
  }

  std::string version_;
  std::string columns_;
};

}  // namespace

bool is_trc_line(std::string_view line) {
  if (begins_with_word(line, version_key) || begins_with_word(line, columns_key)) return true;
  const auto words = words_of(line);
  if (words.size() < 5 || !time_in(words[1], 1ms)) return false;
  if (!words[0].ends_with(')')) {
    return number_in(words[0], 10) && is_word(words[2], "dt") && std::ranges::any_of(words, is_direction);
  }
  return number_in(words[0].substr(0, words[0].size() - 1), 10) &&
         (number_in(words[2], 16) || is_direction(words[2]));
}

std::unique_ptr<LogReader> read_trc(ByteReader& stream, LogFile& file) {
  return std::make_unique<Trc>(stream, file);
}

}  // namespace feeler
