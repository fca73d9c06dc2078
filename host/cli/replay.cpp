// feeler replay: runs inputs on a board, and says what each did.
#include <algorithm>

#include "host/cli/board_arguments.hpp"
#include "host/cli/commands.hpp"
#include "host/cli/corpus_arguments.hpp"
#include "host/replay/job.hpp"
#include "host/report/finding_text.hpp"

namespace feeler {
namespace {

struct Options {
  std::string board;
  std::vector<std::string> more_boards;
  BoardOptions board_options;
  std::vector<std::string> paths;
  std::string junit, expect, compare, distil, distil_by;
  std::optional<std::uint64_t> repeat;
  ReplayJob job;
  bool interrupted = false;
};

ExitStatus replay(RealClock& clock, Options& options) {
  if (!options.compare.empty() && options.expect.empty() && !options.job.on_each_board)
    throw UsageError("--compare has nothing to compare with", "add --expect FILE");
  if (!options.distil_by.empty() && options.distil.empty())
    throw UsageError("--distil-by has nowhere to write", "add --distil DIR");
  keep_recording_apart(options.board_options, options.paths);
  options.more_boards.insert(options.more_boards.begin(), options.board);
  const std::vector<Board> boards = load_rack(clock, options.more_boards, options.board_options);
  const Board& board = boards.front();
  std::vector<DeviceConfig> rack;
  std::ranges::transform(boards, std::back_inserter(rack), &Board::device);

  ReplayJob& job = options.job;
  job.paths.assign(options.paths.begin(), options.paths.end());
  job.corpus = corpus_options_for(board.log_addresses, job.corpus);
  job.repeat = options.repeat.value_or(1);
  job.junit = options.junit;
  job.expect = options.expect;
  job.distil = options.distil;
  job.options.trace_states = options.distil_by == "states";
  if (options.compare == "outcome") job.compared = Compared::outcome;
  if (options.compare == "all") job.compared = Compared::all;
  std::map<std::string, Symbols> symbols;
  job.place_of = [&](const std::string& name, const Fault& fault) -> std::string {
    const auto faulty = std::ranges::find(rack, name, &DeviceConfig::name);
    if (faulty == rack.end()) return "";
    if (!symbols.contains(name))
      symbols.emplace(name, load_symbols(boards[faulty - rack.begin()].elf, job.corpus.note));
    const FaultSite site = locate(symbols.at(name), fault);
    std::string text = site.at ? "in " + describe_lead(site) : "";
    for (const std::string& caller : describe_callers(fault))
      text += (text.empty() ? "from " : "\n                 from ") + caller;
    return text.empty() && site.link ? "from " + describe_lead(site) : text;
  };
  job.should_stop = [&options] { return options.interrupted; };
  clock.on_interrupt([&options] { options.interrupted = true; });
  return run_replay(clock, rack, job);
}

}  // namespace

Command replay_command() {
  const auto options = std::make_shared<Options>();
  ReplayJob& job = options->job;
  Command command{.name = "replay",
                  .summary = "Run a corpus, a finding or a bus log on a board",
                  .run = [options](RealClock& clock) { return replay(clock, *options); }};
  command.text("BOARD", "", "A board or rack file, or a URL", options->board).required = true;
  command.texts("PATH", "", "Files and folders of inputs, hex text, bus logs or captures", options->paths)
      .required = true;
  command.flag("--json", "Print a line of JSON for each input", job.json);
  command.flag("-v,--verbose", "List every input, also in a long run", job.verbose);
  command.text("--junit", "FILE", "Write the results as JUnit XML", options->junit);
  command.text("--expect", "FILE", "List what changed since the run that printed this with --json",
               options->expect);
  command.choice("--compare", "What counts as a change. The default is reply", {"outcome", "reply", "all"},
                 options->compare);
  command.texts("--board", "BOARD", "A further board. Several share the inputs out", options->more_boards);
  command.flag("--each", "Run every input on each board, and list where they differ", job.on_each_board);
  command.flag("--dry-run", "List the inputs, and which the guard refuses. Opens no link", job.dry_run);
  command.flag("--reset", "Reset the board before each input", job.options.reset_each);
  command.number("--repeat", "Run everything this many times", options->repeat, 1, UINT32_MAX);
  command.flag("--timing", "Keep the gaps between a bus log's requests", job.options.keep_timing);
  command.flag("--fix-up", "Let the shim's fix_up hook set lengths and checksums", job.options.fix_up);
  command.text("--distill,--distil", "DIR",
               "Write a few inputs that show every behaviour into this new folder", options->distil);
  command.choice("--distil-by", "What a behaviour is. The default is results", {"results", "states"},
                 options->distil_by);
  add_corpus_options(command, job.corpus);
  add_board_options(command, options->board_options);
  command.examples =
      "feeler replay board.toml afl-out/\n"
      "feeler replay ecu.toml drive.blf --timing\n"
      "feeler replay board.toml corpus/ --expect last-release.jsonl --junit results.xml";
  return command;
}

}  // namespace feeler
