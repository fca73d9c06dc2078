#include "host/cli/manual.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace feeler {
namespace {

bool is_option(const Argument& argument) { return argument.names.starts_with('-'); }

std::string replaced(std::string text, char from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, 1, to);
  return text;
}

/// Text that roff prints as it stands.
std::string roff(const std::string& text) {
  return "\\&" + replaced(replaced(replaced(text, '\\', "\\e"), '-', "\\-"), '\n', "\n.br\n\\&");
}

std::string synopsis(const Command& command) {
  std::string text = "feeler " + command.name;
  for (const Argument& argument : command.arguments) {
    const std::string name = argument.names + (argument.repeats ? "..." : "");
    if (!is_option(argument)) {
      text += argument.required ? " " + name : " [" + name + "]";
    } else if (argument.required) {
      text += " " + name.substr(0, name.find(',')) + " " + argument.value;
    }
  }
  return text;
}

/// The fixed words among an option's values, such as those of "bytes|printable|SET".
std::string choices_of(const Argument& argument) {
  std::string words;
  for (std::string_view rest = argument.value;
       argument.value.find('|') != std::string::npos && !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find('|'));
    if (word[0] >= 'a' && word[0] <= 'z') words += fmt::format("{} ", word);
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
  }
  return words;
}

}  // namespace

std::string man_page(const std::vector<Command>& commands) {
  std::string page = R"(.TH FEELER 1
.SH NAME
feeler \- fuzz device code that cannot be instrumented
.SH SYNOPSIS
.B feeler
COMMAND [ARGUMENT...]
.SH DESCRIPTION
feeler sends inputs to a device over serial, CAN or TCP. From the verdict on each (complete, incomplete or
incorrect) it builds valid inputs, and hunts bugs behind the parser. BOARD is a TOML board file, or a URL such as
serial:/dev/ttyUSB0?baud=115200.
.SH COMMANDS
)";
  for (const Command& command : commands) {
    page += fmt::format(".SS {}\n{}.\n", roff(synopsis(command)), roff(command.summary));
    for (const Argument& argument : command.arguments) {
      page += fmt::format(".TP\n\\fB{}\\fR {}\n{}\n", roff(replaced(argument.names, ',', ", ")),
                          roff(argument.value), roff(argument.help));
    }
    if (!command.examples.empty()) page += ".PP\n" + roff(command.examples) + "\n";
  }
  return page + R"(.SH EXIT STATUS
0 if nothing was found; 1 for a crash, a hang or a difference from \-\-expect; 2 for a wrong call, file or adapter;
3 if the device or its link failed.
.SH SEE ALSO
The guides in /usr/share/doc/feeler.
)";
}

std::string bash_completion(const std::vector<Command>& commands) {
  std::string names;
  std::string values;
  std::string options;
  for (const Command& command : commands) {
    names += command.name + " ";
    options += fmt::format("    {}:-*) words='--help", command.name);
    for (const Argument& argument : command.arguments) {
      if (!is_option(argument)) continue;
      options += " " + replaced(argument.names, ',', " ");
      const std::string choices = choices_of(argument);
      if (!choices.empty())
        values += fmt::format("    {}:{}) words='{}' ;;\n", command.name, argument.names, choices);
    }
    options += "' ;;\n";
  }
  return fmt::format(R"(_feeler() {{
  local words=
  case ${{COMP_WORDS[1]}}:$2 in
{}  esac
  case ${{COMP_WORDS[1]}}:$3 in
{}  esac
  ((COMP_CWORD > 1)) || words='{}'
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -o default -F _feeler feeler
)",
                     options, values, names);
}

}  // namespace feeler
