// The subcommands, each defined in the file of its name.
#pragma once

#include "command_line/command.hpp"

namespace feeler {

Command check_command();
Command cover_command();
Command demo_command();
Command discover_command();
Command export_command();
Command fuzz_command();
Command init_command();
Command minimize_command();
Command ports_command();
Command replay_command();
Command report_command();
Command scan_command();
Command seeds_command();
Command serve_command();

/// In the order in which the help lists them.
inline std::vector<Command> all_commands() {
  return {
      demo_command(),      //
      init_command(),      //
      ports_command(),     //
      check_command(),     //
      discover_command(),  //
      scan_command(),      //
      fuzz_command(),      //
      replay_command(),    //
      minimize_command(),  //
      cover_command(),     //
      report_command(),    //
      seeds_command(),     //
      export_command(),    //
      serve_command(),     //
  };
}

/// Parses the words after the program's name, and returns the chosen command with its arguments
/// taken. Returns null after printing help or the version. Throws UsageError.
const Command* parse_command_line(const std::vector<Command>& commands, std::vector<std::string> words);

}  // namespace feeler
