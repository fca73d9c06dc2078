// Unsigned numbers as bytes, in either order.
#pragma once

#include <bit>

#include "base/bytes.hpp"

namespace feeler {

constexpr std::endian byte_order(bool is_big) { return is_big ? std::endian::big : std::endian::little; }

/// The number that these bytes, at most eight, stand for.
constexpr std::uint64_t decode_number(ByteView bytes, std::endian order) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    value = value << 8 | byte_at(bytes, order == std::endian::big ? i : bytes.size() - 1 - i);
  return value;
}

/// The lowest `size` bytes of the number.
inline Bytes encode_number(std::uint64_t value, std::size_t size, std::endian order) {
  Bytes bytes(size, '\0');
  for (std::size_t i = 0; i < size; ++i, value >>= 8)
    bytes[order == std::endian::big ? size - 1 - i : i] = static_cast<char>(value);
  return bytes;
}

/// A field of a record, whose size the caller has checked.
template <class Number>
constexpr Number little_endian(ByteView bytes, std::size_t offset) {
  return static_cast<Number>(decode_number(bytes.substr(offset, sizeof(Number)), std::endian::little));
}
template <class Number>
constexpr Number big_endian(ByteView bytes, std::size_t offset) {
  return static_cast<Number>(decode_number(bytes.substr(offset, sizeof(Number)), std::endian::big));
}

inline Bytes little_endian_bytes(std::uint64_t value, std::size_t size) {
  return encode_number(value, size, std::endian::little);
}
inline Bytes big_endian_bytes(std::uint64_t value, std::size_t size) {
  return encode_number(value, size, std::endian::big);
}

}  // namespace feeler
