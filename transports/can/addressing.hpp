// What the standards say about the CAN ids of diagnostics (ISO 15765-2 and -4).
#pragma once

#include <optional>

#include "transports/can/frame.hpp"

namespace feeler {

/// OBD's broadcast id; and in 29 bits, the two functional formats, or a physical one that names a group.
constexpr bool is_functional(CanId id) {
  if (!id.extended) return id.value == 0x7DF;
  const unsigned format = id.value >> 16 & 0xFF;
  const unsigned target = id.value >> 8 & 0xFF;
  return format == 0xDB || format == 0xCD || ((format == 0xDA || format == 0xCE) && target == 0xFF);
}

/// Under extended addressing. Makers choose their own; these are the usual ones.
constexpr bool is_functional(std::optional<std::uint8_t> address) {
  return address == 0xDF || address >= 0xFE;
}

/// Whether the id is set aside for diagnostics.
constexpr bool is_diagnostic(CanId id) {
  if (!id.extended) return id.value >= 0x7DF && id.value <= 0x7EF;
  const unsigned format = id.value >> 16 & 0xFF;
  return is_functional(id) || format == 0xDA || format == 0xCE;
}

}  // namespace feeler
