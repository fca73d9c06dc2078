// K-line frames (ISO 14230-2), to and from bytes. No I/O.
#pragma once

#include <vector>

#include "base/bytes.hpp"

namespace feeler::kline {

inline constexpr std::size_t max_data = 255;
inline constexpr std::size_t max_data_in_format_byte = 63;

struct Addresses {
  std::uint8_t target = 0;
  std::uint8_t source = 0xF1;
  bool functional = false;

  bool operator==(const Addresses&) const = default;
};

/// Whether a target names a group of ECUs: all that speak OBD, or all.
constexpr bool is_functional(std::uint8_t target) { return target == 0x33 || target >= 0xFE; }

struct Frame {
  std::optional<Addresses> addresses;
  Bytes data;

  bool operator==(const Frame&) const = default;
};

/// Whether a frame answers a request that was sent with these addresses.
bool answers(const Frame& frame, const Addresses& request);

/// The headers that an ECU takes, as its first key byte says.
struct HeaderSupport {
  bool length_in_format_byte = true;
  bool length_byte = true;
  bool addresses = true;

  static HeaderSupport from_key_byte(std::uint8_t key);
};

/// The frame holds 1 to 255 bytes. More than 63 always get a length byte.
Bytes encode(const Frame& frame, bool force_length_byte = false);

/// Nothing unless all of the bytes are whole frames with right checksums.
std::optional<std::vector<Frame>> decode(ByteView bytes);

}  // namespace feeler::kline
