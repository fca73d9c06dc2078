// The lines of `replay --json`, which `replay --expect` reads back.
#pragma once

#include "host/replay/replayed.hpp"

namespace feeler {

/// One line of ASCII, without its end.
std::string to_json_line(const Replayed& replayed);

/// What a line says that an input did.
struct Recorded {
  Input input;
  std::optional<std::string> outcome;  ///< none from a dry run
  std::optional<std::uint32_t> offset;
  std::optional<std::uint16_t> detail;
  std::optional<Bytes> reply;
};

/// Throws BrokenRecord.
Recorded from_json_line(std::string_view line);

}  // namespace feeler
