#include "host/formats/corpus/uart_rows.hpp"

#include <algorithm>

namespace feeler {
namespace {

/// A line of sigrok-cli, "120-200 uart-1: 4E", or of PulseView, "120-200 UART: RX data: 4E".
std::optional<UartRow> sigrok_annotation_in(std::string_view line) {
  const auto all = words_of(line);
  Words words = all;
  UartRow row;
  if (const std::size_t dash = line.find('-');
      dash != line.npos && dash > 0 && line.find_first_not_of("0123456789") == dash) {
    row.time = time_in_cell(line.substr(0, dash), 1ns);
    words = words.subspan(1);
  }
  if (words.size() < 2 || !words[0].ends_with(':') ||
      !(is_word(words[0], "uart:") || begins_with_word(words[0], "uart-")))
    return std::nullopt;
  const bool names_wire =
      words.size() > 2 && (begins_with_word(words[1], "rx") || begins_with_word(words[1], "tx"));
  row.channel = names_wire ? words[1].substr(0, 2) : words[0].substr(0, words[0].size() - 1);
  row.has_error = is_word(words.back(), "error");
  // The other annotations are single bits, and words such as "Start bit".
  if (words.back().size() > 1 && number_in(words.back(), 16)) row.value = words.back();
  return row;
}

}  // namespace

std::optional<UartRows::Columns> UartRows::Columns::of(std::string_view line) {
  if (line.size() > corpus_limits::heading_bytes) return std::nullopt;
  for (const char separator : cell_separators) {
    const Cells cells = cells_of(line, separator);
    Columns columns{.separator = separator, .count = cells.size()};
    std::optional<std::size_t> time, value;
    bool is_analysers = false, is_other_protocol = false;
    for (std::size_t at = 0; at < cells.size(); ++at) {
      const Heading heading(cells[at]);
      if (heading.is_among({"time", "starttime"})) {
        time = at;
        columns.time_unit = time_unit_of(heading, 1s);
      } else if (heading.is_among({"value", "data", "decodedprotocolresult"}) ||
                 heading.name.find("uart") != heading.name.npos) {
        value = at;
      } else if (heading.is_among({"name", "analyzername"})) {
        columns.channel = at;
      } else if (heading.name == "type") {
        columns.type = at;
      } else if (heading.name.ends_with("error")) {
        columns.errors.push_back(at);
      } else if (heading.is_among({"ack", "address", "read", "mosi", "miso", "packetid", "identifier",
                                   "protectedid", "index", "checksum", "crc", "channel"})) {
        is_other_protocol = true;
      }
      is_analysers |= heading.is_among({"starttime", "framingerror", "analyzername"}) ||
                      heading.name.find("uart") != heading.name.npos;
    }
    if (!time || !value || !is_analysers || is_other_protocol) continue;
    columns.time = *time;
    columns.value = *value;
    return columns;
  }
  return std::nullopt;
}

bool UartRows::is_first_line(std::string_view line) {
  return Columns::of(line) || sigrok_annotation_in(line);
}

std::optional<UartRow> UartRows::next() {
  while (const auto view = lines_.next()) {
    const std::string line(*view);
    if (is_filler(line)) continue;
    auto row = columns_ ? row_of_table(line) : sigrok_annotation_in(line);
    if (row && (columns_ || row->has_error || !row->value.empty())) return row;
    if (row || columns_) continue;
    columns_ = Columns::of(line);
    if (!columns_) throw BrokenRecord{"the line is not one of a UART export"};
  }
  return std::nullopt;
}

std::optional<UartRow> UartRows::row_of_table(const std::string& line) {
  const Columns& columns = *columns_;
  Cells cells = cells_of(line, columns.separator);
  const bool has_bare_separator = cells.size() > columns.count;
  if (cells.size() <= std::max(columns.time, columns.value)) throw BrokenRecord{"the row has too few cells"};
  cells.resize(std::max(cells.size(), columns.count));
  UartRow row{.value = cells[columns.value],
              .channel = columns.channel ? cells[*columns.channel] : "",
              .time = time_in_cell(cells[columns.time], columns.time_unit),
              .has_error = std::ranges::any_of(columns.errors, [&](std::size_t at) {
                return !cells[at].empty() && !is_word(cells[at], "false");
              })};
  if (!row.time && Columns::of(line)) return std::nullopt;  // files that were joined repeat their headings
  if (!row.time) throw BrokenRecord{quote(cells[columns.time]) + " is not a time"};
  if (columns.type && !is_word(cells[*columns.type], "data"))
    return UartRow{.channel = row.channel, .has_error = true};
  // As text, a character may stand as it is: a blank, the separator, or a line end between quotes.
  if (row.value.empty()) row.value = has_bare_separator ? columns.separator : ' ';
  if (columns.type && line.ends_with(std::string{columns.separator, '"'}))
    row.value = lines_.ended_with_lone_return() ? "\r" : "\n";
  return row;
}

}  // namespace feeler
