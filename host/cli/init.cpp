// feeler init: writes the shim, adapters to fill in and a board file.
#include <fmt/core.h>

#include <cerrno>

#include "base/words.hpp"
#include "host/cli/commands.hpp"
#include "host/init/starter.hpp"

namespace feeler {
namespace {

void print_next_steps(const Path& folder) {
  const std::string self = program_invocation_name;
  const std::string target = folder / "target.so";
  fmt::print(
      "\n1. Put your parser in adapter.c, or in adapter_bytewise.c if it takes a byte at a time.\n"
      "2. Try it on this PC (this works as the files stand):\n"
      "     {}\n     {}\n"
      "3. Build the adapter, port.c and firmware-shim/src/*.c into your firmware, with\n"
      "   -DFEELER_SHIM_ENABLE -Ifirmware-shim/include. port.c says what to call.\n"
      "4. Put the board's port in board.toml (`feeler ports` lists them), then:\n"
      "     {}\n     {}\n",
      shell_join({"cc", "-g", "-shared", "-fPIC", "-I", folder / "firmware-shim/include",
                  folder / "adapter.c", "-o", target}),
      shell_join({self, "check", "exec:" + shell_join({self, "serve", target, "--stdio"})}),
      shell_join({self, "check", folder / "board.toml"}),
      shell_join({self, "fuzz", folder / "board.toml", "-o", "out"}));
}

ExitStatus init(const Path& folder) {
  for (const StarterFile& file : write_starter_files(folder)) {
    const std::string name = escape(file.path.string());
    if (file.fate == StarterFile::Fate::kept) {
      fmt::print("kept   {} (it differs; delete it to get a new one)\n", name);
    } else {
      fmt::print("{} {}\n", file.fate == StarterFile::Fate::written ? "wrote " : "same  ", name);
    }
  }
  print_next_steps(folder);
  return ExitStatus::nothing_found;
}

}  // namespace

Command init_command() {
  const auto folder = std::make_shared<std::string>();
  Command command{.name = "init",
                  .summary = "Write the shim, an adapter to fill in and a board file",
                  .run = [folder](RealClock&) { return init(*folder); }};
  command.text("DIR", "", "Where to write them (default: here). Nothing is overwritten", *folder);
  return command;
}

}  // namespace feeler
