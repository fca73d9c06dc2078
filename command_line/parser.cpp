// Parses a command's arguments with CLI11.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/bytes.hpp"
#include "base/words.hpp"
#include "command_line/command.hpp"

namespace feeler {
namespace {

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

}  // namespace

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

}  // namespace feeler
