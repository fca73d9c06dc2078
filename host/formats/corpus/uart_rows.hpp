// The rows of a logic analyser's UART export, each of which is one byte on the wire:
//   Time [s],Value,Parity Error,Framing Error      Saleae's export of an analyser
//   name,type,start_time,duration,"data"           Saleae's data table
//   120-200 uart-1: 4E                             sigrok, with or without sample numbers
#pragma once

#include "host/formats/corpus/table.hpp"

namespace feeler {

struct UartRow {
  std::string value;  ///< in whatever notation the analyser was set to
  std::string channel;
  std::optional<Duration> time;
  bool has_error = false;  ///< of parity or framing
};

class UartRows {
 public:
  /// `stream` and `file` must outlive it.
  UartRows(ByteReader& stream, LogFile& file) : lines_(stream, file, is_first_line) {}

  static bool is_first_line(std::string_view line);

  /// Nothing at the end. Throws BrokenRecord, and can then be called again.
  std::optional<UartRow> next();
  /// sigrok's values are in hex, and its times count samples.
  bool is_sigrok() const { return !columns_; }

 private:
  struct Columns {
    static std::optional<Columns> of(std::string_view line);

    char separator = ',';
    std::size_t count = 0, time = 0, value = 0;
    Duration time_unit = 1s;
    std::optional<std::size_t> channel, type;
    std::vector<std::size_t> errors;
  };

  std::optional<UartRow> row_of_table(const std::string& line);

  LineReader lines_;
  std::optional<Columns> columns_;
};

}  // namespace feeler
