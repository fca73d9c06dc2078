#include "command_line/seeds_options.hpp"

namespace feeler {

void add_source_options(Command& command, SourceArguments& to) {
  command.text("--entry", "FN",
               "The function that takes the input, as a buffer and a length or as a string. Default: "
               "feeler_target, LLVMFuzzerTestOneInput or main",
               to.entry);
  command.take_rest = [&to](const std::vector<std::string>& words) { to.flags = words; };
}

Command declare_seeds(SeedsOptions& to) {
  constexpr std::uint64_t most_paths = 10'000;
  Command command{"seeds", "Solve for inputs that reach the rarest paths of C sources"};
  command.texts("SOURCE", "", "C files, or a compile_commands.json", to.sources.files).required = true;
  command.text("-o,--output", "DIR", "Gets one raw file for each seed", to.output).required = true;
  add_source_options(command, to.sources);
  command.duration("--time", "Stop after this long, compiling included. Default: 5m", to.time);
  command.choice("--paths", "Whether paths pass over callees, enter them, or do either. Default: ii",
                 {"intra", "inter", "ii"}, to.paths);
  command.number("--count", "How many rare paths to follow. Default: 100", to.count, 1, most_paths);
  command.flag("--paths-only", "Do not go on to the branches that the rare paths leave uncovered",
               to.paths_only);
  command.number("--max-len", "The longest seed, in bytes. Default: 256", to.max_len, 1, longest_seed);
  command.flag("--json", "Print the result as one JSON object", to.json);
  command.examples =
      "Words after -- are the compiler's flags.\n"
      "Example: feeler seeds adapter.c parser.c -o seeds -- -mcpu=cortex-m4 -Iinclude";
  return command;
}

}  // namespace feeler
