// The feeler program: runs one subcommand, and turns its result or error into an exit status.
#include <fmt/core.h>

#include <cstdio>

#include "base/printable.hpp"
#include "host/cli/commands.hpp"
#include "host/share/address.hpp"

int main(int argc, char** argv) {
  using namespace feeler;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    RealClock clock;
    const std::vector<Command> commands = all_commands();
    const Command* command = parse_command_line(commands, {argv + 1, argv + argc});
    return command != nullptr ? static_cast<int>(command->run(clock)) : 0;
  } catch (const Error& error) {
    fmt::print(stderr, "feeler: {}\n", printable_text(without_credentials(error.what())));
    return static_cast<int>(error.status());
  } catch (const std::exception& error) {
    // Never status 1, which a script would take for a finding.
    fmt::print(stderr, "feeler: {}\n", printable_text(without_credentials(error.what())));
    return static_cast<int>(ExitStatus::usage);
  }
}
