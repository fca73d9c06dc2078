// Chooses the subcommand, and answers the options that stand in place of one.
#include <fmt/core.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "base/words.hpp"
#include "host/cli/commands.hpp"
#include "host/cli/manual.hpp"

namespace feeler {
namespace {

void print_overview(const std::vector<Command>& commands) {
  fmt::print(
      "feeler fuzzes device code that cannot be instrumented.\n\nUsage: feeler COMMAND [ARGUMENT...]\n\n");
  for (const Command& command : commands) fmt::print("  {:<10}{}\n", command.name, command.summary);
  fmt::print(
      "\n`feeler COMMAND --help` describes each. Start with `feeler demo`.\n"
      "Exit status: 0 nothing found; 1 a crash, a hang or a difference; 2 a wrong call, file or adapter;\n"
      "3 the device or its link failed.\n");
}

}  // namespace

const Command* parse_command_line(const std::vector<Command>& commands, std::vector<std::string> words) {
  if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
  if (words.empty()) {
    print_overview(commands);
    throw UsageError("no command was given", "choose one of those above");
  }
  const std::string name = words.front();
  if (name == "--help" || name == "-h" || name == "help") {
    print_overview(commands);
    return nullptr;
  }
  if (name == "--version") {
    fmt::print("feeler {}\n", FEELER_VERSION);
    return nullptr;
  }
  if (name == "--man-page" || name == "--bash-completion") {
    fmt::print("{}", name == "--man-page" ? man_page(commands) : bash_completion(commands));
    return nullptr;
  }
  const auto command = std::ranges::find(commands, name, &Command::name);
  if (command == commands.end()) {
    std::vector<std::string> known;
    known.reserve(commands.size());
    for (const Command& other : commands) known.push_back(other.name);
    throw UsageError(fmt::format("unknown command {}", quote(name)), suggest(name, known));
  }
  words.erase(words.begin());
  return parse_arguments(*command, std::move(words)) ? &*command : nullptr;
}

}  // namespace feeler
