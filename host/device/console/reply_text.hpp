// What can be learned from a reply that was written for people.
#pragma once

#include "host/device/pattern.hpp"

namespace feeler {

/// Without terminal escape sequences and NULs, and with \n for every kind of line end.
std::string plain_text(ByteView raw);

/// A hash of the reply's wording, without numbers, quotations and words repeated from the input.
std::uint16_t shape_of(std::string_view reply, ByteView input);

/// Words that the reply offers: quoted ones, those after "expected" and the like, and the syntax in
/// usage text and command lists. Words of the input are left out.
std::vector<Bytes> tokens_in(std::string_view reply, ByteView input);

/// How a reply points at the first bad byte of an input.
struct OffsetRule {
  std::optional<Pattern> number;  ///< its first group is the position
  unsigned first = 0;             ///< the position of an input's first byte
  bool caret = false;             ///< a ^ stands below the bad byte

  /// A caret stands below the reply's own copy of the input, or else below the typed one, which
  /// follows a prompt of `prompt_width` columns.
  std::optional<std::uint32_t> find(std::string_view reply, ByteView input, std::size_t prompt_width) const;
};

/// Splits at \n.
std::vector<std::string_view> lines_of(std::string_view text);

}  // namespace feeler
