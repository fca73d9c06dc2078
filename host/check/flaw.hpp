// Something that is wrong with a device's verdicts, with its evidence and its remedy.
#pragma once

#include <string>
#include <vector>

#include "host/core/query.hpp"

namespace feeler {

struct Flaw {
  enum class Kind {
    // These mislead the search.
    unstable,
    leftover_state,
    always_complete,
    never_incorrect,
    nothing_accepted,
    incorrect_prefix,
    offset_past_end,
    late_offsets,
    // These only slow it down.
    offsets_one_late,
    undeclared_state,
    unstable_details,
    trailing_bytes,
    nothing_valid,
  };

  Kind kind;
  std::vector<std::string> example;  ///< lines, safe on a terminal

  bool is_serious() const { return kind < Kind::offsets_one_late; }
  std::string_view title() const;
  std::string_view remedy() const;
};

/// Such as `"[1x" is incorrect at 2`.
std::string describe(ByteView input, const Result& result);

}  // namespace feeler
