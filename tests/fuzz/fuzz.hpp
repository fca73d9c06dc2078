// What every libFuzzer target shares. A reader may refuse its input with a UsageError; any other
// exception, and any control character in a message, is a bug.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace feeler::fuzz {

/// Each target defines this.
void read(ByteView content);

inline void check_message(const std::string& message) {
  if (std::ranges::none_of(message, [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7f; }))
    return;
  std::fprintf(stderr, "a message is not escaped: %s\n", escape(message).c_str());
  std::abort();
}

}  // namespace feeler::fuzz
