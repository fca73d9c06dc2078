// The options that go with any BOARD.
#pragma once

#include "command_line/command.hpp"
#include "host/board/board.hpp"

namespace feeler {

void add_board_options(Command& command, BoardOptions& options);

/// Throws UsageError if --record names one of the inputs.
void keep_recording_apart(const BoardOptions& options, const std::vector<std::string>& inputs);

}  // namespace feeler
