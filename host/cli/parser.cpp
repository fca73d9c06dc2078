// Parses the command line with CLI11.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/bytes.hpp"
#include "base/words.hpp"
#include "host/cli/command.hpp"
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

CLI::Option* declare(CLI::App& app, const Argument& argument) {
  const bool positional = !argument.names.starts_with('-');
  if (!positional && argument.value.empty()) return app.add_flag(argument.names, argument.help);
  CLI::Option* option = app.add_option(argument.names, CLI::callback_t(), argument.help);
  option->type_name(positional ? "" : argument.value)->required(argument.required);
  if (argument.repeats) option->take_all();
  if (argument.repeats && positional) option->expected(1, -1)->allow_extra_args();
  return option;
}

void reject_extra(const CLI::App& app, const Command& command) {
  for (const std::string& word : app.remaining()) {
    if (word == "--") continue;
    if (!word.starts_with('-')) {
      throw UsageError(fmt::format("{} has no use for {}", command.name, quote(word)),
                       fmt::format("see `feeler {} --help`", command.name));
    }
    std::vector<std::string> known;
    for (const CLI::Option* option : app.get_options()) {
      if (option->nonpositional()) known.push_back(option->get_name());
    }
    throw UsageError(fmt::format("{} has no option {}", command.name, escape(word)),
                     suggest(word.substr(0, word.find('=')), known));
  }
}

/// False after printing help.
bool parse_arguments(const Command& command, std::vector<std::string> words) {
  if (const auto dashes = std::ranges::find(words, "--"); dashes != words.end() && command.take_rest) {
    command.take_rest({dashes + 1, words.end()});
    words.erase(dashes, words.end());
  }
  CLI::App app(command.summary, "feeler " + command.name);
  app.footer(command.examples)->allow_extras();
  std::vector<CLI::Option*> options;
  options.reserve(command.arguments.size());
  for (const Argument& argument : command.arguments) options.push_back(declare(app, argument));

  std::ranges::reverse(words);
  try {
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", app.help());
    return false;
  } catch (const CLI::ParseError& error) {
    reject_extra(app, command);
    throw UsageError(error.what(), fmt::format("see `feeler {} --help`", command.name));
  }
  reject_extra(app, command);
  for (std::size_t i = 0; i < options.size(); ++i) {
    const Argument& argument = command.arguments[i];
    const bool flag = options[i]->nonpositional() && argument.value.empty();
    for (const std::string& value : options[i]->results()) argument.take(flag ? "" : value);
  }
  return true;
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
