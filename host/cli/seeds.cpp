// feeler seeds: solves for inputs that reach the rarest paths of C sources.
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>

#include "host/cli/commands.hpp"
#include "host/cli/seed_source.hpp"

namespace feeler {
namespace {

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
  const auto options = std::make_shared<SeedsOptions>();
  const auto words = std::make_shared<CommandLine>();
  Command command = declare_seeds(*options);
  // Options are passed on as they were given, and feeler-seeds checks their values.
  for (Argument& argument : command.arguments) {
    if (!argument.names.starts_with('-')) continue;
    argument.take = [words, name = argument.names.substr(argument.names.find("--")),
                     is_flag = argument.value.empty()](const std::string& given) {
      words->push_back(name);
      if (!is_flag) words->push_back(given);
    };
  }
  command.run = [options, words](RealClock&) -> ExitStatus {
    become(analysis_command(options->sources, *words));
  };
  return command;
}

}  // namespace feeler
