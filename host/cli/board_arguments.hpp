// The options that go with any BOARD.
#pragma once

#include "host/board/board.hpp"
#include "host/cli/command.hpp"

namespace feeler {

inline void add_board_options(Command& command, BoardOptions& options) {
  command.choice("--dialect", "What the board speaks. The default depends on the link", dialect_names(),
                 options.dialect);
  command.duration("--timeout", "How long one input may run before it is a hang. Calibrated by default",
                   options.timeout);
}

}  // namespace feeler
