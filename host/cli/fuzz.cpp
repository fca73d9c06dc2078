// feeler fuzz: runs or resumes a campaign.
#include <fmt/core.h>

#include <cstdlib>

#include "base/printable.hpp"
#include "base/words.hpp"
#include "host/cli/board_arguments.hpp"
#include "host/cli/commands.hpp"
#include "host/cli/corpus_arguments.hpp"
#include "host/cli/ecu_seeds.hpp"
#include "host/cli/fuzz_run.hpp"
#include "host/cli/seed_files.hpp"
#include "host/cli/seed_source.hpp"
#include "host/formats/dictionary.hpp"
#include "host/formats/image_words.hpp"
#include "host/store/file_system.hpp"

namespace feeler {
namespace {

struct FuzzArguments {
  std::vector<std::string> boards;
  BoardOptions board;
  std::string folder;
  std::vector<std::string> seeds;
  CorpusOptions corpus;
  std::vector<std::string> dictionaries, images;
  std::vector<std::string> elf;
  SourceArguments sources;
  std::string strategy;
  std::optional<ShareAddress> share;
  CampaignOptions campaign;
  bool dry_run = false;
};

ExitStatus show_guards(const std::vector<Board>& boards) {
  for (const Board& board : boards) {
    fmt::print("{} ({})\n", printable_name(board.device.name), board.dialect.name);
    for (const std::string& line : board.guard_lines) fmt::print("  {}\n", line);
    if (board.guard_lines.empty()) fmt::print("  no guard: any input may be sent\n");
  }
  fmt::print("nothing was sent; `feeler replay --dry-run` shows which inputs the guard refuses\n");
  return ExitStatus::nothing_found;
}

ExitStatus fuzz(RealClock& clock, const FuzzArguments& arguments) {
  keep_recording_apart(arguments.board, arguments.seeds);
  FuzzRun run{.folder = arguments.folder, .options = arguments.campaign, .share = arguments.share};
  run.boards = load_rack(clock, arguments.boards, arguments.board);
  for (Board& board : run.boards) {
    if (!arguments.elf.empty()) board.elf.clear();
    for (const std::string& path : arguments.elf) board.elf.push_back(std::filesystem::absolute(path));
  }
  SearchSettings& search = run.options.search;
  if (!arguments.strategy.empty()) search.strategy = arguments.strategy;
  const auto note = [](const std::string& text) { fmt::print(stderr, "{}\n", text); };
  if (const auto warning = network_folder_warning(run.folder)) note(*warning);
  for (const std::string& path : arguments.dictionaries) {
    for (Bytes& token : read_dictionary(path, arguments.corpus.skip_broken ? note : SkipBroken()))
      search.dictionary.push_back(std::move(token));
  }
  for (const std::string& path : arguments.images) {
    const std::vector<Bytes> words = read_image_words(path);
    fmt::print(stderr, "{} in {}\n", count_of(words.size(), "word"), path);
    search.dictionary.insert(search.dictionary.end(), words.begin(), words.end());
  }
  if (!arguments.seeds.empty()) {
    read_ecu_seeds(run, arguments.seeds, arguments.corpus);
    const std::shared_ptr corpus =
        open_corpus({arguments.seeds.begin(), arguments.seeds.end()},
                    corpus_options_for(run.boards.front().log_addresses, arguments.corpus));
    run.companions.emplace_back(
        [corpus](Campaign& campaign, StatusScreen&) { add_seeds(campaign, *corpus); });
  }
  if (arguments.dry_run) return show_guards(run.boards);
  if (!arguments.sources.files.empty()) {
    const auto source = std::make_shared<SeedSource>(clock, arguments.sources, search.max_len);
    run.companions.emplace_back(
        [source](Campaign& campaign, StatusScreen& screen) { source->feed(campaign, screen); });
  } else if (!arguments.sources.entry.empty() || !arguments.sources.flags.empty()) {
    throw UsageError("--entry and flags after \"--\" are for sources", "name them with --source");
  }
  return run_fuzz(clock, std::move(run));
}

}  // namespace

Command fuzz_command() {
  const auto arguments = std::make_shared<FuzzArguments>();
  SearchSettings& search = arguments->campaign.search;
  CampaignLimits& limits = arguments->campaign.limits;
  Command command{"fuzz", "Run a campaign on one or more boards; the same folder resumes it"};
  command
      .texts("BOARD", "", "A board or rack file, or a URL such as serial:/dev/ttyUSB0?baud=115200",
             arguments->boards)
      .required = true;
  command.text("-o,--output", "DIR", "The campaign's folder", arguments->folder).required = true;
  command.texts("-i,--input", "PATH", "Seeds: valid, cut short or partly wrong", arguments->seeds);
  command.texts("-x,--dict", "DICT", "An AFL++ dictionary, or a folder of tokens", arguments->dictionaries);
  command.texts("--words-from", "IMAGE",
                "Try the strings of a firmware image: ELF, raw, Intel HEX or S-record", arguments->images);
  command.arguments.push_back({"--share", "URL", "Work with other hosts, through nats://host:port/NAME",
                               [&share = arguments->share](const std::string& url) {
                                 share = ShareAddress::parse(
                                     url, [](const char* name) { return std::getenv(name); });
                               }});
  command.texts("--source", "FILE",
                "Solve for seeds in this C file or compile_commands.json; its flags follow \"--\"",
                arguments->sources.files);
  add_source_options(command, arguments->sources);
  command.duration("--time", "Stop after this long, such as 90s, 10m or 8h", limits.time);
  command.number("--runs", "Stop after this many executions of the target", limits.runs);
  command.number("--findings", "Stop after this many new findings", limits.findings, 1);
  command.number("--seed", "Seeds the search's random choices", search.seed);
  command.number("--max-len", "The longest input, in bytes. Default: the board's limit, up to 1024",
                 search.max_len);
  command.arguments.push_back(
      {"--prefix", "TEXT", R"(Start every input with this; \xNN is a byte)",
       [&search](const std::string& text) { search.prefix = unescape(text, "--prefix"); }});
  command.choice("--strategy", "How to search. Default: guided", strategy_names(), arguments->strategy);
  command.arguments.push_back({"--alphabet", "bytes|printable|tokens|SET",
                               R"(What inputs are made of. SET is like a-z0-9\x00; tokens come from -x)",
                               [&search](const std::string& text) { search.alphabet = text; }});
  command.number("--overapprox", "A failure may lie within this many symbols of its offset. Default: 1",
                 search.overapprox, 1, 8);
  command.texts("--elf", "FILE", "The firmware, to name the code in findings. Default: the board's",
                arguments->elf);
  command.flag("--dry-run", "Show what the guard allows and denies. Opens no link", arguments->dry_run);
  add_corpus_options(command, arguments->corpus);
  add_board_options(command, arguments->board);
  command.examples = "Example: feeler fuzz board.toml -o campaign --time 10m";
  command.run = [arguments](RealClock& clock) { return fuzz(clock, *arguments); };
  return command;
}

}  // namespace feeler
