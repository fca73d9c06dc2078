// How a subcommand declares its arguments. Only parser.cpp knows the command-line library, which
// is slow to compile.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/real_clock.hpp"

namespace feeler {

struct Argument {
  /// "-o,--output" for an option, or "BOARD" for a positional argument.
  std::string names;
  /// The value's name in the help, such as "DIR". An option with none is a flag.
  std::string value;
  std::string help;
  /// Called with each value given; for a flag, with "".
  std::function<void(const std::string&)> take;
  bool required = false;
  bool repeats = false;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<Argument> arguments;
  std::function<ExitStatus(RealClock&)> run;
  /// Takes the words after "--", if the command has a use for them.
  std::function<void(const std::vector<std::string>&)> take_rest;
  std::string examples;

  /// Each of these adds an argument that stores into `to`, which must live as long as `run`.
  Argument& flag(std::string names, std::string help, bool& to);
  Argument& text(std::string names, std::string value, std::string help, std::string& to);
  Argument& texts(std::string names, std::string value, std::string help, std::vector<std::string>& to);
  Argument& number(std::string names, std::string help, std::optional<std::uint64_t>& to,
                   std::uint64_t least = 0, std::uint64_t most = UINT64_MAX);
  Argument& duration(std::string names, std::string help, std::optional<Duration>& to);
  Argument& choice(std::string names, std::string help, std::vector<std::string> choices, std::string& to);
};

/// Gives the words after a command's name to its arguments. False after printing help. Throws UsageError.
bool parse_arguments(const Command& command, std::vector<std::string> words);

}  // namespace feeler
