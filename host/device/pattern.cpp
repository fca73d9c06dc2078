#include "host/device/pattern.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <array>

#include "base/error.hpp"

namespace feeler {

Pattern::Pattern(const std::string& text) : text_(text) {
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  if (const RE2 plain(text, options); !plain.ok()) {
    throw UsageError(
        fmt::format("{} is not a valid pattern: {}", quote(text), escape(plain.error())),
        "patterns are RE2 regular expressions, so put a backslash before any of \\.+*?()|[]{}^$");
  }
  compiled_ = std::make_shared<const RE2>("(?m)" + text, options);
}

Pattern Pattern::literal(ByteView bytes) {
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) text += fmt::format("\\x{:02x}", byte_at(bytes, i));
  return Pattern(text);
}

bool Pattern::has_group() const { return compiled_->NumberOfCapturingGroups() > 0; }

std::optional<Pattern::Match> Pattern::find(ByteView bytes) const {
  std::array<re2::StringPiece, 2> parts;
  const re2::StringPiece text(bytes.empty() ? "" : bytes.data(), bytes.size());
  if (!compiled_->Match(text, 0, text.size(), RE2::UNANCHORED, parts.data(), has_group() ? 2 : 1)) {
    return std::nullopt;
  }
  return Match{{parts[0].data(), parts[0].size()}, {parts[1].data(), parts[1].size()}};
}

std::optional<Pattern::Match> find_any(const Patterns& patterns, ByteView bytes) {
  for (const Pattern& pattern : patterns) {
    if (auto match = pattern.find(bytes)) return match;
  }
  return std::nullopt;
}

}  // namespace feeler
