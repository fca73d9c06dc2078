// What jobs see of the parser, and hand to Feedback for grading. Plain values.
#pragma once

#include <array>
#include <variant>

#include "host/core/fingerprint.hpp"

namespace feeler::guided {

/// An index into Prober::setups. The first is the empty set-up.
using SetupId = std::uint16_t;

/// The last three distinct states or keywords that a prefix has passed, latest first.
using StatePath = std::array<std::uint32_t, 3>;

/// A sweep of the whole alphabet in the middle of an input.
struct Sweep {
  SetupId setup;
  std::span<const Mark> marks;
  std::size_t class_before;  ///< of the symbol in front of the swept place
};

/// Something that a job knows by a number, such as a seed by its hash or a state by its index.
struct Event {
  enum Kind : std::uint8_t {
    seed,
    keyword,
    finished_state,
    symbol_class,
    linking_keyword,
    sampled_sweep,
    repeated_part,
    checksum_place,
    checksum_solved,
    length_field,
    way_out_of_fork,
    padding_costs,
    filled_fields,
    rare_number
  };
  Kind kind;
  std::uint64_t id;
};

/// One run of one input.
struct Execution {
  SetupId setup;
  Mark mark;
  std::size_t size;
  std::optional<std::uint32_t> offset;
  std::optional<std::uint32_t> cycles;  ///< if the count can be trusted
  unsigned precision;                   ///< the leading bits of the count that mean something
  std::uint8_t first_byte = 0;
};

/// Values of one byte in an input that the parser treats alike, and unlike the other values.
struct Branch {
  Mark mark;
  std::uint64_t symbols;  ///< a hash of the values
  bool is_single;
  std::uint8_t byte_before;
};

using Observation = std::variant<StatePath, Sweep, Event, Execution, Branch>;

/// From a signal that has nothing to say about an observation.
inline constexpr std::uint64_t no_key = 0;

}  // namespace feeler::guided
