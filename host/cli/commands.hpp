// The subcommands, each defined in the file of its name.
#pragma once

#include "host/cli/command.hpp"

namespace feeler {

/// In the order in which the help lists them.
inline std::vector<Command> all_commands() { return {}; }

}  // namespace feeler
