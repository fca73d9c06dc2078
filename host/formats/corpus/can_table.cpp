// CAN frames in a table, read by the headings of its columns. Cells are set apart as in CSV, or by blanks:
//   Time Stamp,ID,Extended,Dir,Bus,LEN,D1,D2,D3,D4,D5,D6,D7,D8                  SavvyCAN
//   timestamp,arbitration_id,extended,remote,error,dlc,data                     python-can
//   Chn Identifier Flg   DLC  D0...1...2...3...4...5...6..D7       Time  Dir    Kvaser CanKing
//   Time,Channel,id,Flags,DLC,Data0,...,Counter,AbsTime                         Kvaser Memorator, as CSV
//   Time Chan   Identifier Flags        DLC  Data                  Counter      and as text
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include "base/words.hpp"
#include "host/formats/corpus/logs.hpp"
#include "host/formats/corpus/table.hpp"

namespace feeler {
namespace {

enum class Role { time, channel, id, extended, no_data, type, flags, length, length_code, data, other };

bool is_byte_heading(const Heading& heading) {
  const std::size_t digit = heading.name.find_first_of("0123456789");
  if (digit == heading.name.npos) return false;
  return Heading(heading.name.substr(0, digit)).is_among({"d", "b", "db", "data", "byte", "databyte"});
}

Role role_of(const Heading& heading) {
  if (heading.is_among(
          {"id", "canid", "identifier", "arbitrationid", "arbid", "frameid", "messageid", "msgid", "addr"}))
    return Role::id;
  if (heading.is_among({"data", "databytes", "bytes", "payload"}) || is_byte_heading(heading))
    return Role::data;
  if (heading.name.starts_with("time") || heading.name == "abstime") return Role::time;
  if (heading.is_among({"bus", "channel", "chn", "chan", "ch", "buschannel", "network", "interface"}))
    return Role::channel;
  if (heading.is_among({"extended", "ext", "ide", "xtd", "isextendedid"})) return Role::extended;
  if (heading.is_among({"remote", "rtr", "isremoteframe", "error", "er", "iserrorframe"}))
    return Role::no_data;
  if (heading.is_among({"type", "format", "frametype"})) return Role::type;
  if (heading.is_among({"flags", "flg"})) return Role::flags;
  if (heading.is_among({"len", "length", "datalength", "dl"})) return Role::length;
  return heading.name == "dlc" ? Role::length_code : Role::other;
}

/// Kvaser's converter says above the table how a column is written, as in "Format of id field: DEC".
Role role_declared_by(const Heading& title) {
  return title.name == "formatofidfield"     ? Role::id
         : title.name == "formatofdatafield" ? Role::data
                                             : Role::other;
}

/// One row's cells, by their roles. Each byte of the data is a cell, or else all of it is one.
struct TableRow {
  std::array<std::string, static_cast<std::size_t>(Role::other) + 1> cells;
  Cells data;

  std::string& operator[](Role role) { return cells[static_cast<std::size_t>(role)]; }
  const std::string& operator[](Role role) const { return cells[static_cast<std::size_t>(role)]; }
};

bool is_yes(std::string_view cell) {
  const Heading word(cell);
  if (word.is_among({"1", "true", "t", "yes", "y", "x", "ext", "extended", "wahr", "vrai"})) return true;
  if (word.is_among({"", "0", "false", "f", "no", "n", "s", "std", "standard", "falsch", "faux"}))
    return false;
  throw BrokenRecord{quote(cell) + " is neither true nor false"};
}

std::optional<Bytes> from_base64(std::string text) {
  namespace iterators = boost::archive::iterators;
  using Decoder =
      iterators::transform_width<iterators::binary_from_base64<std::string::const_iterator>, 8, 6>;
  const std::size_t digits = text.find_last_not_of('=') + 1;
  const auto is_digit = [](unsigned char c) { return std::isalnum(c) != 0 || c == '+' || c == '/'; };
  if (text.size() % 4 != 0 || !std::ranges::all_of(text.substr(0, digits), is_digit)) return std::nullopt;
  std::ranges::replace(text, '=', 'A');
  return Bytes(Decoder(text.cbegin()), Decoder(text.cend())).substr(0, digits * 3 / 4);
}

/// A table's columns, and what its rows have shown of their notation.
class Layout {
 public:
  /// Nothing unless the line has headings for an id and for data.
  static std::optional<Layout> of(std::string_view line) {
    if (line.size() > corpus_limits::heading_bytes) return std::nullopt;
    for (const char separator : cell_separators) {
      const Cells headings = cells_of(line, separator);
      Layout layout(headings, separator);
      // Where tabs stand for the blanks of Kvaser's text logs, the flags have no cell or several.
      const auto holds = [&](std::string_view text) { return lower_case_of(line).find(text) != line.npos; };
      const bool is_by_blanks = separator == '\t' && (holds("flg") || holds("flags\t\t"));
      if (layout.has(Role::id) && layout.has(Role::data) && !is_by_blanks) return layout;
    }
    // BusMaster writes "<Time><CAN ID>".
    const auto words = words_of(line);
    Cells headings = line.find("><") != line.npos ? cells_of(line, '>') : Cells(words.begin(), words.end());
    Layout layout(headings, ' ');
    const auto length = std::ranges::find_if(
        layout.roles_, [](Role role) { return role == Role::length || role == Role::length_code; });
    // Blanks do not show where the data ends, so its length must come first.
    if (layout.has(Role::id) && std::find(length, layout.roles_.end(), Role::data) != layout.roles_.end())
      return layout;
    return std::nullopt;
  }

  bool has(Role role) const { return std::ranges::find(roles_, role) != roles_.end(); }

  /// Nothing for a line that is no frame.
  std::optional<TableRow> row_of(std::string_view line) const {
    const std::string lower = lower_case_of(line);
    if (is_filler(line) || lower.starts_with("logging") || lower.starts_with("datetime:"))
      return std::nullopt;
    if (separator_ != ' ') return row_of_cells(cells_of(line, separator_));
    if (lower.find("error") != lower.npos || lower.find("trigger") != lower.npos) return std::nullopt;
    return row_of_words(words_of(line));
  }

  void declare(Role role, std::string_view unit) {
    if (role == Role::id) ids_.declare(unit);
    if (role == Role::data) bytes_.declare(unit);
  }

  void observe(const TableRow& row) {
    ids_.observe(row[Role::id]);
    // In hex this would be a 29-bit id with its upper half empty.
    if (row[Role::id].size() == 4 && row[Role::id][0] != '0' &&
        number_in(row[Role::id], 10).value_or(0) - 1 < CanId::max_standard)
      has_decimal_ids_ = true;
    if (row.data.size() > 1)
      std::ranges::for_each(row.data, [&](const std::string& cell) { bytes_.observe(cell); });
  }

  /// Nothing for a remote frame, an error frame, or a request to send a frame that has its own row later.
  /// Throws BrokenRecord.
  std::optional<LoggedFrame> frame_of(const TableRow& row) const {
    // Those of Kvaser's CANlib, which writes them in decimal even where the ids are in hex.
    constexpr unsigned remote_flag = 1, extended_flag = 4, error_flag = 0x20, request_flag = 0x80;
    const int id_base = has_decimal_ids_ ? 10 : 16;
    const unsigned flags = Radix(0).value_of(row[Role::flags], 10).value_or(0);
    const auto says = [&](std::initializer_list<std::string_view> marks) {
      const auto is_mark = [&](std::string_view word) { return Heading(word).is_among(marks); };
      return is_mark(row[Role::type]) ||
             (flags == 0 && std::ranges::any_of(words_of(row[Role::flags]), is_mark));
    };
    if (!row[Role::no_data].empty() || (flags & (remote_flag | error_flag | request_flag)) != 0 ||
        says({"r", "sr", "xr", "rtr", "remote", "error", "txrq"}))
      return std::nullopt;

    std::string_view id = row[Role::id];
    const bool is_marked = id.ends_with('x') || id.ends_with('X');
    if (is_marked || id.ends_with('h')) id.remove_suffix(1);
    const auto value = ids_.value_of(id, id_base);
    if (!value || *value > CanId::max_extended) {
      const bool was_converted = lower_case_of(id).find("e+") != id.npos;
      throw BrokenRecord{quote(row[Role::id]) + " is not a CAN id" +
                         (was_converted ? ": a spreadsheet has taken hex for a number" : "")};
    }
    LoggedFrame frame{.id = CanId::of(*value),
                      .data = data_of_row(row),
                      .channel = row[Role::channel],
                      .time = time_in_cell(row[Role::time], time_unit_)};
    frame.id.extended |= is_marked || is_yes(row[Role::extended]) || (flags & extended_flag) != 0 ||
                         says({"x", "xf", "xfb", "ext", "extended", "1"});
    return frame;
  }

 private:
  Layout(const Cells& texts, char separator) : separator_(separator) {
    const std::vector<Heading> headings(texts.begin(), texts.end());
    const auto names = [&](std::string_view name) {
      return std::ranges::count(headings, name, &Heading::name) > 0;
    };
    // SavvyCAN writes hex, and counts microseconds.
    const bool is_savvy = names("len") && names("d1") && names("extended") && !names("d0");
    if (is_savvy) bytes_.declare("hex");
    if (is_savvy) ids_.declare("hex");
    if (names("addr")) ids_.declare("dec");  // Cabana
    may_be_base64_ = names("arbitrationid");
    for (const Heading& heading : headings) {
      Role role = role_of(heading);
      if (role != Role::data && role != Role::no_data && has(role)) role = Role::other;
      declare(role, heading.unit);
      if (role == Role::time) time_unit_ = time_unit_of(heading, is_savvy ? Duration(1us) : Duration(1s));
      if (role == Role::data) has_byte_columns_ = is_byte_heading(heading) || separator == ' ';
      if (separator != ' ' || role != Role::data || !has(Role::data)) roles_.push_back(role);
    }
    while (!roles_.empty() && headings[roles_.size() - 1].name.empty() && separator != ' ') roles_.pop_back();
    if (separator != ' ') order_byte_columns(headings);
  }

  /// D10 may stand before D2, as it does once headings have been sorted.
  void order_byte_columns(const std::vector<Heading>& headings) {
    for (std::size_t at = 0; at < headings.size(); ++at) {
      if (is_byte_heading(headings[at])) byte_columns_.push_back(at);
    }
    bytes_in_order_ = byte_columns_;
    std::ranges::stable_sort(bytes_in_order_, {}, [&](std::size_t at) {
      const std::string& name = headings[at].name;
      return number_in(name.substr(name.find_first_of("0123456789")), 10);
    });
  }

  TableRow row_of_cells(Cells cells) const {
    if (bytes_in_order_ != byte_columns_) {
      cells.resize(std::max(cells.size(), roles_.size()));
      const Cells given = cells;
      for (std::size_t at = 0; at < byte_columns_.size(); ++at)
        cells[byte_columns_[at]] = given[bytes_in_order_[at]];
    }
    TableRow row;
    for (std::size_t at = 0; at < cells.size(); ++at) {
      // A frame of CAN FD has more bytes than there are headings.
      const Role role = at < roles_.size()            ? roles_[at]
                        : roles_.back() == Role::data ? Role::data
                                                      : Role::other;
      // pandas writes whole numbers so, in a column that has empty cells.
      if (role != Role::time && cells[at].ends_with(".0")) cells[at].resize(cells[at].size() - 2);
      if (role == Role::data) {
        std::ranges::replace_if(
            cells[at], [](char c) { return std::string_view(",:-[]").find(c) != std::string_view::npos; },
            ' ');
        for (const std::string_view word : words_of(cells[at])) row.data.emplace_back(word);
      } else if (role != Role::no_data || is_yes(cells[at])) {
        row[role] = std::move(cells[at]);
      }
    }
    return row;
  }

  TableRow row_of_words(const std::vector<std::string_view>& words) const {
    TableRow row;
    auto word = words.begin();
    for (const Role role : roles_) {
      if (role == Role::flags) {
        for (; word != words.end() && !number_in(*word, 10); ++word) row[role].append(*word) += ' ';
      } else if (role == Role::data) {
        const std::size_t size = size_among_words(row, words.end() - word);
        const auto is_byte = [](std::string_view text) { return text.find_first_of(".,:") == text.npos; };
        for (; word != words.end() && row.data.size() < size && is_byte(*word); ++word)
          row.data.emplace_back(*word);
      } else if (word != words.end()) {
        row[role] = *word++;
      }
    }
    return row;
  }

  /// How many of the words that are left are data. A DLC above 8 may be a length or a code, of CAN FD or not.
  std::size_t size_among_words(const TableRow& row, std::size_t left) const {
    const std::size_t length = length_of(row).value_or(0);
    if (!may_be_code(length)) return length;
    const std::size_t later_columns = roles_.end() - std::ranges::find(roles_, Role::data) - 1;
    for (const std::size_t size : {size_of_length_code(length), classic_frame_size}) {
      if (left == size + later_columns) return size;
    }
    return length;
  }

  /// Some programs write CAN FD's code under DLC, and some its length.
  bool may_be_code(std::size_t length) const {
    constexpr std::size_t largest_code = 15;
    return !has(Role::length) && length > classic_frame_size && length <= largest_code;
  }

  std::optional<std::size_t> length_of(const TableRow& row) const {
    if (!has(Role::length) && !has(Role::length_code)) return std::nullopt;
    const std::string& cell = row[has(Role::length) ? Role::length : Role::length_code];
    const auto length = Radix(1).value_of(cell, cell.size() == 1 ? 16 : 10);
    if (!length || *length > fd_frame_size) throw BrokenRecord{quote(cell) + " is not a frame's length"};
    return length;
  }

  Bytes bytes_of_cells(const Cells& cells, std::optional<std::size_t> length) const {
    if (cells.size() == 1 && !has_byte_columns_) {
      auto bytes = from_hex(std::string_view(cells[0]).substr(begins_with_word(cells[0], "0x") ? 2 : 0));
      if (may_be_base64_ && (!bytes || bytes->size() != length)) bytes = from_base64(cells[0]);
      if (!bytes) throw BrokenRecord{quote(cells[0]) + " is not a frame's data"};
      return *bytes;
    }
    Bytes bytes;
    for (const std::string& cell : cells) {
      if (!bytes_.base() && cell.size() == 2 && cell[0] != '0' && number_in(cell, 10)) {
        throw BrokenRecord{fmt::format(
            "nothing shows whether {} is hex or decimal, so the data's heading needs (hex) or (dec) after it",
            quote(cell))};
      }
      const auto value = bytes_.value_of(cell, 16);
      if (!value || *value > 0xff) throw BrokenRecord{quote(cell) + " is not a data byte"};
      push_byte(bytes, *value);
    }
    return bytes;
  }

  Bytes data_of_row(const TableRow& row) const {
    const auto length = length_of(row);
    Bytes data = bytes_of_cells(row.data, length);
    const bool fits_code = length && may_be_code(*length) &&
                           (data.size() == size_of_length_code(*length) || data.size() == classic_frame_size);
    if (length && !fits_code && data.size() < *length)
      throw BrokenRecord{
          fmt::format("the frame should have {}, and has {}", count_of(*length, "data byte"), data.size())};
    if (length && !fits_code) data.resize(*length);
    if (data.size() > fd_frame_size)
      throw BrokenRecord{fmt::format("{} bytes do not fit in a frame", data.size())};
    return data;
  }

  char separator_;
  std::vector<Role> roles_;
  std::vector<std::size_t> byte_columns_, bytes_in_order_;  ///< the same columns, by place and by number
  Radix ids_{8}, bytes_{2};
  Duration time_unit_ = 1s;
  bool has_decimal_ids_ = false, has_byte_columns_ = false, may_be_base64_ = false;
};

/// The layout of the first table among these lines, as its rows show it, and how many of them are frames.
std::pair<std::optional<Layout>, std::size_t> survey_table(const std::vector<std::string>& lines) {
  std::optional<Layout> layout;
  std::vector<TableRow> rows;
  std::vector<Heading> titles;
  for (const std::string& line : lines) {
    try {
      if (!layout) {
        layout = Layout::of(line);
        titles.emplace_back(line);
      } else if (auto row = layout->row_of(line)) {
        layout->observe(rows.emplace_back(std::move(*row)));
      }
    } catch (const BrokenRecord&) {  // NOLINT(bugprone-empty-catch): it is reported when its line is read
    }
  }
  if (!layout) return {};
  for (const Heading& title : titles) layout->declare(role_declared_by(title), title.unit);
  const std::size_t frames = std::ranges::count_if(rows, [&](const TableRow& row) {
    try {
      return layout->frame_of(row).has_value();
    } catch (const BrokenRecord&) {
      return false;
    }
  });
  return {layout, frames};
}

class CanTable final : public LogReader {
 public:
  CanTable(ByteReader& stream, LogFile& file)
      : layout_(survey_table(first_lines(stream.peek(corpus_limits::sample_bytes))).first),
        lines_(stream, file, nullptr) {
    if (!layout_)
      file.refuse("no line has headings for an id and for data", "leave out --format to go by its content");
    while (const auto line = lines_.next()) {
      headings_ = *line;
      if (Layout::of(*line)) break;
      if (!is_filler(*line) && role_declared_by(Heading(*line)) == Role::other)
        file.warn("left out as a title: " + quote(*line));
    }
  }

  bool read(Requests& requests) override {
    const auto line = lines_.next();
    if (!line) return false;
    // Files that were joined repeat their headings.
    const auto row = *line == headings_ ? std::nullopt : layout_->row_of(*line);
    if (!row) return true;
    if (const auto frame = layout_->frame_of(*row)) requests.add(*frame);
    return true;
  }

 private:
  std::optional<Layout> layout_;
  LineReader lines_;
  std::string headings_;
};

}  // namespace

bool has_can_table(const std::vector<std::string>& lines) {
  // An input for a CSV parser may have columns called "id" and "data" too.
  const auto [layout, frames] = survey_table(lines);
  return layout && (frames > 0 || layout->has(Role::length) || layout->has(Role::length_code));
}

std::unique_ptr<LogReader> read_can_table(ByteReader& stream, LogFile& file) {
  return std::make_unique<CanTable>(stream, file);
}

}  // namespace feeler
