// What became of one input in a replay. Plain values.
#pragma once

#include "host/core/finding.hpp"

namespace feeler {

/// What triage found out about a fault that an input is blamed for.
struct Blame {
  Fault fault;
  std::string signature;  ///< equal for duplicates
  unsigned reproduced = 0, attempts = 0;
  std::optional<Input> fixed;  ///< what the target got, if the shim's fix_up changed the input
  Sequence after;              ///< earlier inputs without which the fault does not come

  /// "CPU exception at pc 0x000102a4, reproduced 3 of 3".
  std::string describe() const;
};

struct Replayed {
  std::string source;  ///< escape it
  std::string board;
  Input input;
  Result result;  ///< pending in a dry run, unless the guard refuses the input
  std::optional<Blame> blame;
  std::optional<std::size_t> max_input;  ///< the limit that a too-long input is over
  std::optional<std::string> change;     ///< from what --expect says
};

/// A hash of something that a device was seen to do.
using Behaviour = std::uint64_t;

/// An entry of the corpus, once it has run.
struct ReplayedEntry {
  std::vector<Replayed> inputs;
  std::vector<Behaviour> states;  ///< the changes of parser state on its way, if they were traced
};

}  // namespace feeler
