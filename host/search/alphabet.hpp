// The symbols that inputs are built from.
#pragma once

#include <vector>

#include "base/bytes.hpp"

namespace feeler {

std::vector<Bytes> all_bytes();
/// 0x09-0x0D and 0x20-0x7E.
std::vector<Bytes> printable_bytes();

/// Reads --alphabet: "bytes", "printable", "tokens", or a set such as "a-z0-9\x00". Throws UsageError.
std::vector<Bytes> parse_alphabet(std::string_view text, const std::vector<Bytes>& tokens);

}  // namespace feeler
