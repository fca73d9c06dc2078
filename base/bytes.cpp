#include "base/bytes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"

namespace feeler {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";

std::optional<unsigned> hex_digit(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  if (c >= 'a' && c <= 'f') return c - 'a' + 10;
  if (c >= 'A' && c <= 'F') return c - 'A' + 10;
  return std::nullopt;
}

std::optional<unsigned> hex_pair(std::string_view text) {
  if (text.size() < 2) return std::nullopt;
  const auto high = hex_digit(text[0]);
  const auto low = hex_digit(text[1]);
  if (!high || !low) return std::nullopt;
  return *high << 4 | *low;
}

}  // namespace

std::size_t common_prefix_size(ByteView a, ByteView b) {
  return static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
}

// FNV-1a, then a SplitMix64 finish so that every bit of the result is usable.
std::uint64_t stable_hash(ByteView bytes, std::uint64_t seed) {
  std::uint64_t hash = 0xcbf29ce484222325 ^ seed;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
  hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
  return hash ^ hash >> 31;
}

std::string to_hex(ByteView bytes, std::string_view separator) {
  std::string text;
  for (const unsigned char byte : bytes) {
    if (!text.empty()) text += separator;
    text += hex_digits[byte >> 4];
    text += hex_digits[byte & 15];
  }
  return text;
}

std::optional<Bytes> from_hex(std::string_view text) {
  Bytes bytes;
  while (!text.empty()) {
    if (text.front() == ' ') {
      text.remove_prefix(1);
      continue;
    }
    const auto value = hex_pair(text);
    if (!value) return std::nullopt;
    push_byte(bytes, *value);
    text.remove_prefix(2);
  }
  return bytes;
}

std::string escape(ByteView bytes) {
  std::string text;
  for (const unsigned char byte : bytes) {
    if (const auto at = ByteView("\n\r\t\\").find(static_cast<char>(byte)); at != ByteView::npos) {
      text += {'\\', "nrt\\"[at]};
    } else if (byte >= 0x20 && byte < 0x7f) {
      push_byte(text, byte);
    } else {
      text += "\\x" + to_hex(one_byte(byte));
    }
  }
  return text;
}

Bytes unescape(std::string_view text, std::string_view what) {
  Bytes bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\') {
      bytes += text[i];
      continue;
    }
    const std::string_view rest = text.substr(i + 1);
    const auto simple = rest.empty() ? ByteView::npos : ByteView("nrt\\\"-").find(rest[0]);
    if (simple != ByteView::npos) {
      bytes += "\n\r\t\\\"-"[simple];
      i += 1;
    } else if (const auto value =
                   rest.starts_with('x') || rest.starts_with('X') ? hex_pair(rest.substr(1)) : std::nullopt) {
      push_byte(bytes, *value);
      i += 3;
    } else {
      throw UsageError(fmt::format("{}: \\{} is not an escape", what, escape(rest.substr(0, 3))),
                       R"(write a byte as \xNN, and a backslash as \\)");
    }
  }
  return bytes;
}

std::string quote(ByteView bytes, std::size_t limit) {
  std::string text = "\"";
  for (const char c : escape(bytes.substr(0, limit))) {
    if (c == '"') text += '\\';
    text += c;
  }
  return text + (bytes.size() > limit ? "\"..." : "\"");
}

}  // namespace feeler
