// Something that holds a search back, which the user can remedy.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace feeler {

struct Obstacle {
  enum Kind : std::uint8_t {
    no_valid_input,
    length_cap,
    likely_checksum,
    no_counter,
    useless_counter,
    memory_full
  };

  Kind kind;
  std::string what, remedy;  ///< for people; they hold no bytes from the device
};

/// As in JSON.
constexpr std::string_view name_of(Obstacle::Kind kind) {
  return std::array{"no-valid-input", "length-cap",      "likely-checksum",
                    "no-counter",     "useless-counter", "memory-full"}
      .at(kind);
}

}  // namespace feeler
