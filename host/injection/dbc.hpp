// The frames and signals of a DBC file.
#pragma once

#include <vector>

#include "transports/can/frame.hpp"

namespace feeler::dbc {

struct Signal {
  unsigned start = 0, size = 0;  ///< in bits. The start is the lowest bit, but the highest if big-endian
  bool is_big_endian = false;
  bool is_signed = false;
  /// The raw values that the file calls valid. Each is a two's complement if signed.
  std::uint64_t least = 0, most = 0;
  bool is_multiplexer = false;
  std::optional<std::uint64_t> only_at{};  ///< the multiplexer's value at which it is present

  std::uint64_t mask() const { return size == 64 ? UINT64_MAX : (std::uint64_t{1} << size) - 1; }
  /// Bits beyond the end of the data are dropped.
  void write(Bytes& data, std::uint64_t raw) const;
};

struct Message {
  CanId id;
  std::size_t size = 0;
  std::vector<Signal> signals{};
};

/// Throws UsageError, naming `origin` and the line.
std::vector<Message> parse(std::string_view text, const std::string& origin);

}  // namespace feeler::dbc
