// feeler seeds: solves for inputs that reach the rarest paths of C sources.
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>

#include "host/cli/commands.hpp"
#include "host/cli/seed_source.hpp"

namespace feeler {
namespace {

struct SeedsArguments {
  SourceArguments sources;
  CommandLine options;  ///< passed on as they are; feeler-seeds checks their values
};

/// The analysis takes this process's place, with its terminal, its signals and its exit status.
[[noreturn]] void become(CommandLine command) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  ::execv(words[0], words.data());
  throw UsageError(fmt::format("cannot run {}: {}", command[0], std::strerror(errno)),
                   "build it again with ./dev build");
}

}  // namespace

Command seeds_command() {
  const auto arguments = std::make_shared<SeedsArguments>();
  Command command{"seeds", "Solve for inputs that reach the rarest paths of C sources"};
  const auto pass_on = [&](const std::string& names, const std::string& value,
                           const std::string& help) -> Argument& {
    const std::string name = names.substr(names.find("--"));
    return command.arguments.emplace_back(
        Argument{names, value, help, [&options = arguments->options, name, value](const std::string& given) {
                   options.push_back(name);
                   if (!value.empty()) options.push_back(given);
                 }});
  };
  command.texts("SOURCE", "", "C files, or a compile_commands.json", arguments->sources.files).required =
      true;
  pass_on("-o,--output", "DIR", "Gets one raw file for each seed").required = true;
  add_source_options(command, arguments->sources);
  pass_on("--time", "T", "Stop after this long, compiling included. Default: 5m");
  pass_on("--paths", "intra|inter|ii",
          "Whether paths pass over callees, enter them, or do either. Default: ii");
  pass_on("--count", "N", "How many rare paths to follow. Default: 100");
  pass_on("--paths-only", "", "Do not go on to the branches that the rare paths leave uncovered");
  pass_on("--max-len", "N", "The longest seed, in bytes. Default: 256");
  pass_on("--json", "", "Print the result as one JSON object");
  command.examples =
      "Words after -- are the compiler's flags.\n"
      "Example: feeler seeds adapter.c parser.c -o seeds -- -mcpu=cortex-m4 -Iinclude";
  command.run = [arguments](RealClock&) -> ExitStatus {
    become(analysis_command(arguments->sources, arguments->options));
  };
  return command;
}

}  // namespace feeler
