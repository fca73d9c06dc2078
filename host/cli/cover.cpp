// feeler cover: which of the firmware's code a corpus reaches, from breakpoints.
#include <fmt/core.h>

#include <algorithm>

#include "host/cli/board_arguments.hpp"
#include "host/cli/commands.hpp"
#include "host/cli/corpus_arguments.hpp"
#include "host/cover/corpus_run.hpp"
#include "host/cover/rotation.hpp"
#include "host/cover/summary.hpp"
#include "host/report/coverage.hpp"
#include "host/store/campaign_reader.hpp"

namespace feeler {
namespace {

struct CoverArguments {
  std::string board;
  BoardOptions options;
  std::vector<std::string> paths;
  CorpusOptions corpus;
  std::string lcov, blocks;
  bool verbose = false, interrupted = false;
};

bool holds_campaign(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path / "campaign.db", ignored);
}

/// A campaign counts with its findings.
std::vector<Case> read_cases(const CoverArguments& arguments, const Board& board) {
  std::vector<Case> cases;
  for (const Path path : arguments.paths) {
    if (holds_campaign(path)) {
      const CampaignReader campaign(path);
      for (const QueueEntry& entry : campaign.queue()) cases.push_back(entry.content);
      for (const StoredFinding& found : campaign.findings()) cases.push_back(found.finding.reproducer);
      continue;
    }
    const auto corpus = open_corpus({path}, corpus_options_for(board.log_addresses, arguments.corpus));
    while (auto entry = corpus->next()) cases.push_back(std::move(entry->content));
  }
  std::erase_if(cases, [](const Case& each) { return each.inputs.empty(); });
  if (cases.empty())
    throw UsageError("there are no inputs to run", "give a corpus, or a campaign that has found some");
  return cases;
}

BlockGraph read_blocks(const Firmware& firmware) {
  BlockGraph graph;
  for (const ElfFile& file : firmware.files()) graph.add(file);
  if (graph.functions.empty())
    throw UsageError("the board's ELF file names no functions",
                     "give the file as it was before it was stripped");
  return graph;
}

PassCounts run_passes(Device& device, DebugProbe& probe, Rotation& rotation, const std::vector<Case>& cases,
                      const CoverArguments& arguments) {
  const std::unique_ptr<DebugProbe, void (*)(DebugProbe*)> disarm(
      &probe, [](DebugProbe* used) { used->set_one_shots(nullptr); });
  Time next_note = device.clock().now() + 5s;
  for (std::uint64_t pass = 1;; ++pass) {
    probe.set_one_shots(&rotation);
    const PassCounts counts = run_corpus(device, cases, [&] { return arguments.interrupted; });
    if (arguments.interrupted)
      throw UsageError("interrupted before the coverage was known", "nothing was written");
    if (counts.run == 0) throw UsageError("the board took none of the inputs", "`feeler replay` says why");
    if (!rotation.end_pass()) return counts;
    if (device.clock().now() < next_note) continue;
    next_note = device.clock().now() + 5s;
    fmt::print(stderr, "pass {}: {} reached, {} waiting for a breakpoint\n", pass,
               count_of(rotation.reached().size(), "block"), format_count(rotation.open()));
  }
}

std::string list_blocks(const BlockGraph& graph, const Rotation& rotation) {
  std::string text;
  for (const auto& [start, block] : graph.blocks)
    text += fmt::format("{:#010x} {} {:d}\n", start, block.code.size, rotation.reached().contains(start));
  return text;
}

ExitStatus cover(RealClock& clock, CoverArguments& arguments) {
  keep_recording_apart(arguments.options, arguments.paths);
  const Board board = load_board(clock, arguments.board, arguments.options);
  if (!board.probe) {
    throw UsageError("cover needs the breakpoints of a debug probe, and this board has none",
                     "give a board file with a gdb: link; `feeler init --elf FILE` writes one");
  }
  const std::vector<Case> cases = read_cases(arguments, board);
  const Firmware& firmware = board.probe->firmware();
  const BlockGraph graph = read_blocks(firmware);
  Device device(clock, board.device);
  device.connect();
  if (board.probe->spare_breakpoints() == 0)
    throw UsageError("faults take all of the chip's breakpoints", "name fewer functions in link.panic");
  clock.on_interrupt([&arguments] { arguments.interrupted = true; });
  Rotation rotation(graph, board.probe->spare_breakpoints());
  const PassCounts counts = run_passes(device, *board.probe, rotation, cases, arguments);

  CoverageSummary summary = summarise_coverage(firmware.files(), graph, rotation.reached());
  summary.coverage.firmware = device.info().identity;
  summary.coverage.inputs = counts.run;
  fmt::print("{}", describe_coverage(summary.coverage, arguments.verbose ? SIZE_MAX : 20));
  if (counts.faults != 0)
    fmt::print("\n{} crashed or hung; `feeler replay` shows how\n", count_of(counts.faults, "input"));
  if (counts.left_out != 0)
    fmt::print("\n{} did not run: too long, or refused by the guard\n", count_of(counts.left_out, "input"));
  if (!arguments.blocks.empty()) write_file(arguments.blocks, list_blocks(graph, rotation));
  if (arguments.paths.size() == 1 && holds_campaign(arguments.paths.front())) {
    store_coverage(arguments.paths.front(), summary.coverage);
    fmt::print("\n`feeler report` now shows this too\n");
  }
  if (!arguments.lcov.empty() && summary.lines.empty())
    throw UsageError("the ELF file has no line numbers for --lcov",
                     "build the firmware with -g, which leaves its code as it is");
  if (!arguments.lcov.empty()) write_file(arguments.lcov, to_lcov(summary));
  return ExitStatus::nothing_found;
}

}  // namespace

Command cover_command() {
  const auto arguments = std::make_shared<CoverArguments>();
  Command command{.name = "cover",
                  .summary = "Show which code a corpus reaches, through a debug probe",
                  .run = [arguments](RealClock& clock) { return cover(clock, *arguments); },
                  .examples = "feeler cover probe.toml campaign --lcov coverage.info"};
  command.text("BOARD", "", "A board file with a gdb: link", arguments->board).required = true;
  command.texts("PATH", "", "A campaign, or files and folders of inputs", arguments->paths).required = true;
  command.text("--lcov", "FILE", "Write the lines and functions in lcov's format, for genhtml",
               arguments->lcov);
  command.text("--blocks", "FILE", "Write each basic block's address and size, and 1 if it was reached",
               arguments->blocks);
  command.flag("-v,--verbose", "List every function and branch that was missed", arguments->verbose);
  add_corpus_options(command, arguments->corpus);
  add_board_options(command, arguments->options);
  return command;
}

}  // namespace feeler
