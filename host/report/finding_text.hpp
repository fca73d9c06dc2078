// Findings as text for a terminal.
#pragma once

#include "base/words.hpp"
#include "host/store/campaign_reader.hpp"

namespace feeler {

/// "crash: CPU exception at pc 0x000102a4, reproduced 3 of 3", and a line for each input.
std::string describe_finding(const Finding& finding);

/// The command that replays an entry. `board` is the board's spec, followed by its flags.
std::string replay_command(const CommandLine& board, const Path& entry);

}  // namespace feeler
