#include "analysis/seeds/arguments.hpp"

#include "command_line/seeds_options.hpp"

namespace feeler::analysis {

std::optional<Arguments> read_arguments(const CommandLine& words) {
  Arguments arguments;
  SeedsOptions given;
  std::string run;
  Command command = declare_seeds(given);
  // These two need no -o.
  for (Argument& argument : command.arguments) argument.required &= !argument.names.starts_with("-o,");
  command.flag("--stream", "Print each seed as it is found, for feeler fuzz", arguments.stream);
  command.text("--run", "DIR", "Only interpret each file in this folder, and print its result", run);
  if (!parse_arguments(command, words)) return std::nullopt;
  if (given.output.empty() && run.empty() && !arguments.stream)
    throw UsageError("there is no -o DIR", "see `feeler seeds --help`");

  arguments.sources.files.assign(given.sources.files.begin(), given.sources.files.end());
  arguments.sources.entry = given.sources.entry;
  arguments.sources.flags = given.sources.flags;
  arguments.output = given.output;
  arguments.time = given.time.value_or(arguments.time);
  arguments.json = given.json;
  arguments.run = run;
  AnalysisOptions& options = arguments.options;
  options.kind = given.paths == "intra"   ? PathKind::intra
                 : given.paths == "inter" ? PathKind::inter
                                          : PathKind::ii;
  options.path_count = given.count.value_or(options.path_count);
  options.paths_only = given.paths_only;
  options.max_len = given.max_len.value_or(options.max_len);
  return arguments;
}

}  // namespace feeler::analysis
