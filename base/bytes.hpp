// Byte strings, and the ways to write them as text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace feeler {

/// Arbitrary bytes. A std::string keeps short ones off the heap, and brings search and hashing.
using Bytes = std::string;
using ByteView = std::string_view;

constexpr std::uint8_t byte_at(ByteView bytes, std::size_t index) {
  return static_cast<std::uint8_t>(bytes[index]);
}
inline void push_byte(Bytes& bytes, unsigned value) { bytes.push_back(static_cast<char>(value)); }
inline Bytes one_byte(unsigned value) { return Bytes(1, static_cast<char>(value)); }

inline ByteView view_of(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}
inline const std::uint8_t* data_of(ByteView bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

std::size_t common_prefix_size(ByteView a, ByteView b);

/// A hash that is the same on every machine and in every version, so it may be stored.
std::uint64_t stable_hash(ByteView bytes, std::uint64_t seed = 0);

/// Lower-case digits, with `separator` between bytes.
std::string to_hex(ByteView bytes, std::string_view separator = "");
/// Pairs of digits in either case, with any spaces between pairs.
std::optional<Bytes> from_hex(std::string_view text);

/// Printable ASCII, safe on a terminal: other bytes become \n, \r, \t or \xNN, and \ becomes \\.
std::string escape(ByteView bytes);
/// The inverse of escape(), which also takes \" and \-. Throws UsageError, naming `what`.
Bytes unescape(std::string_view text, std::string_view what);
/// escape() in double quotes, cut short with "..." after `limit` bytes.
std::string quote(ByteView bytes, std::size_t limit = 64);

}  // namespace feeler
