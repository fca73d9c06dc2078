// CAN and CAN FD frames, as plain values.
#pragma once

#include <compare>

#include "base/bytes.hpp"

namespace feeler {

inline constexpr std::size_t classic_frame_size = 8;
inline constexpr std::size_t fd_frame_size = 64;

struct CanId {
  static constexpr std::uint32_t max_standard = 0x7FF;
  static constexpr std::uint32_t max_extended = 0x1FFFFFFF;

  std::uint32_t value = 0;
  bool extended = false;  ///< 29 bits, not 11. Equal values of different widths are different ids.

  /// 29 bits only if the value needs them.
  static constexpr CanId of(std::uint32_t value) { return {value, value > max_standard}; }

  /// Three or eight upper-case digits, as candump and slcan write it.
  std::string text() const;
  auto operator<=>(const CanId&) const = default;
};

struct CanFrame {
  CanId id;
  Bytes data;
  bool fd = false;
  bool bit_rate_switch = false;  ///< CAN FD only
  bool remote = false;

  bool operator==(const CanFrame&) const = default;
};

/// The bytes that a 4-bit length code stands for in CAN FD.
std::size_t size_of_length_code(unsigned code);
/// The smallest length code that holds `size` bytes, of which there are at most 64.
unsigned length_code_for(std::size_t size);
/// `size`, rounded up to one that a frame can have.
inline std::size_t frame_size_for(std::size_t size) { return size_of_length_code(length_code_for(size)); }

}  // namespace feeler
