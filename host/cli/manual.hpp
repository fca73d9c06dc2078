// The man page and the shell's completions, made from the commands' own descriptions.
#pragma once

#include "command_line/command.hpp"

namespace feeler {

std::string man_page(const std::vector<Command>& commands);
std::string bash_completion(const std::vector<Command>& commands);

}  // namespace feeler
