// The feeler program: runs one subcommand, and turns its result or error into an exit status.
#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "base/limits.hpp"
#include "base/printable.hpp"
#include "host/cli/commands.hpp"
#include "host/share/address.hpp"

int main(int argc, char** argv) {
  using namespace feeler;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  survive_file_size_limit();
  const auto fail = [](const std::string& message, ExitStatus status) {
    fmt::print(stderr, "feeler: {}\n", printable_text(without_credentials(with_limit_named(message))));
    return static_cast<int>(status);
  };
  try {
    RealClock clock;
    const std::vector<Command> commands = all_commands();
    const Command* command = parse_command_line(commands, {argv + 1, argv + argc});
    return command != nullptr ? static_cast<int>(command->run(clock)) : 0;
  } catch (const Error& error) {
    return fail(error.what(), error.status());
  } catch (const std::bad_alloc&) {
    return fail(std::strerror(ENOMEM), ExitStatus::usage);
  } catch (const std::exception& error) {
    // Never status 1, which a script would take for a finding.
    return fail(error.what(), ExitStatus::usage);
  }
}
