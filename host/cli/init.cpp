// feeler init: writes the shim, adapters to fill in and a board file.
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "base/words.hpp"
#include "host/cli/commands.hpp"
#include "host/init/starter.hpp"
#include "host/probe/first_guess.hpp"
#include "host/report/finding_text.hpp"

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
      "   With 5 KB to spare, add -DFEELER_SHIM_ASSIST: the board then mutates inputs itself.\n"
      "4. Put the board's port in board.toml (`feeler ports` lists them), then:\n"
      "     {}\n     {}\n",
      shell_join({"cc", "-g", "-shared", "-fPIC", "-I", folder / "firmware-shim/include",
                  folder / "adapter.c", "-o", target}),
      shell_join({self, "check", "exec:" + shell_join({self, "serve", target, "--stdio"})}),
      shell_join({self, "check", folder / "board.toml"}),
      shell_join({self, "fuzz", folder / "board.toml", "-o", "out"}));
}

void print_fate(const StarterFile& file) {
  const std::string name = escape(file.path.string());
  if (file.fate == StarterFile::Fate::kept) {
    fmt::print("kept   {} (it differs; delete it to get a new one)\n", name);
  } else {
    fmt::print("{} {}\n", file.fate == StarterFile::Fate::written ? "wrote " : "same  ", name);
  }
}

struct InitArguments {
  std::string folder, elf, function;
};

void init_for_shim(const Path& folder) {
  for (const StarterFile& file : write_starter_files(folder)) print_fate(file);
  print_next_steps(folder);
}

/// Nothing if there are none, and the user named none.
std::optional<ParserGuess> choose_parser(const ElfFile& elf, const std::string& wanted) {
  constexpr std::size_t most_shown = 8;
  if (!wanted.empty()) return parser_named(elf, wanted);
  const std::vector<ParserGuess> guesses = guess_parsers(elf);
  if (guesses.empty()) {
    fmt::print(
        "No function in the file looks like a parser. If it is stripped, give addresses as "
        "inject.symbols.\n");
    return std::nullopt;
  }
  fmt::print("Functions that look like parsers; --function chooses another than the first:\n");
  for (std::size_t i = 0; i < std::min(most_shown, guesses.size()); ++i) {
    const SourceLine source = guesses[i].prototype ? guesses[i].prototype->source : SourceLine{};
    const CodePlace place{.function = plain_name(guesses[i].name), .line = source.line};
    fmt::print("  {}\n", describe_place(place, Path(source.file).filename()));
  }
  return guesses.front();
}

void init_for_probe(const InitArguments& arguments) {
  const Path folder = arguments.folder;
  const ElfFile elf(arguments.elf);
  const auto chosen = choose_parser(elf, arguments.function);
  const ParserGuess* parser = chosen ? &*chosen : nullptr;
  const RamGuess ram = guess_ram(elf);
  fmt::print("RAM that looks free: {}; {}.\n\n", ram.ram.text(), ram.reason);
  namespace fs = std::filesystem;
  const Path from_folder = fs::relative(elf.path, fs::absolute(folder / "."));
  for (const auto& [name, text] : {std::pair("adapter.c", draft_adapter(elf, parser)),
                                   std::pair("board.toml", draft_board_file(from_folder, ram, parser))}) {
    print_fate({folder / name, write_if_missing(folder / name, text)});
  }
  const std::string self = program_invocation_name;
  fmt::print(
      "\n1. In adapter.c, turn the function's result into a verdict.\n"
      "2. Start your probe's GDB server, and put its port in board.toml. Then:\n     {}\n     {}\n",
      shell_join({self, "check", folder / "board.toml"}),
      shell_join({self, "fuzz", folder / "board.toml", "-o", "out"}));
}

ExitStatus init(const InitArguments& arguments) {
  if (arguments.elf.empty() && !arguments.function.empty())
    throw UsageError("--function names a function of an ELF file", "add --elf FILE");
  if (arguments.elf.empty()) {
    init_for_shim(arguments.folder);
  } else {
    init_for_probe(arguments);
  }
  return ExitStatus::nothing_found;
}

}  // namespace

Command init_command() {
  const auto arguments = std::make_shared<InitArguments>();
  Command command{.name = "init",
                  .summary = "Write the shim, an adapter to fill in and a board file",
                  .run = [arguments](RealClock&) { return init(*arguments); }};
  command.text("DIR", "", "Where to write them (default: here). Nothing is overwritten", arguments->folder);
  command.text("--elf", "FILE",
               "Write an adapter and a board file to fuzz this firmware through a debug probe",
               arguments->elf);
  command.text("--function", "NAME", "The function that this adapter calls (default: the likeliest)",
               arguments->function);
  return command;
}

}  // namespace feeler
