// feeler minimize: makes an input or a sequence that brings a board down as small as it can be.
#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "host/cli/board_arguments.hpp"
#include "host/cli/commands.hpp"
#include "host/cli/corpus_arguments.hpp"
#include "host/device/guard/given_steps.hpp"
#include "host/report/finding_text.hpp"
#include "host/store/entries.hpp"
#include "host/triage/investigation.hpp"

namespace feeler {
namespace {

struct MinimizeArguments {
  std::string board;
  BoardOptions board_options;
  std::string input;
  CorpusOptions corpus;
  std::string output;
  std::optional<Duration> time;
};

Sequence read_steps(const std::string& path, const CorpusOptions& options) {
  constexpr std::size_t most_steps = 100'000;
  const auto corpus = open_corpus({path}, options);
  Sequence steps;
  while (const auto entry = corpus->next()) {
    steps.insert(steps.end(), entry->content.inputs.begin(), entry->content.inputs.end());
    if (steps.size() > most_steps) {
      throw UsageError(fmt::format("{} holds more than {} inputs", path, format_count(most_steps)),
                       "find the ones that matter with `feeler replay` first");
    }
  }
  if (steps.empty())
    throw UsageError(fmt::format("{} holds no input", path), "give a file or a *.seq folder");
  return steps;
}

void check_sendable(const Device& device, const Sequence& steps) {
  for (const Input& input : steps) {
    if (input.size() > device.info().max_input) {
      throw UsageError(fmt::format("an input has {} bytes, and the board takes at most {}", input.size(),
                                   device.info().max_input),
                       "give the shim more memory");
    }
    if (!device.gate().allows(input, true)) {
      fmt::print(stderr, "the guard refuses {}, so it is left out\n", quote(input));
    }
  }
}

/// Where one input would go, and where several would: only the name tells a sequence from a corpus.
std::array<Path, 2> choose_outputs(const std::string& given) {
  const Path file = (Path(given) / "").parent_path();
  std::array outputs{file, file.extension() == ".seq" ? file : Path(file.native() + ".seq")};
  for (const Path& output : outputs) {
    if (std::filesystem::is_directory(output) && !std::filesystem::is_empty(output)) {
      throw UsageError(fmt::format("{} is a folder that is not empty", output.string()),
                       "choose another path with -o");
    }
  }
  if (file.has_parent_path()) make_folders(file.parent_path());
  return outputs;
}

/// Returns false if it was stopped. What it has by then still brought the board down.
bool shrink_fault(Investigation& investigation, const Case& given, bool has_fix_up) {
  try {
    const auto fails_in_hook = [&] {
      return has_fix_up && investigation.adopt(steps_of(given, false)) &&
             investigation.finding().needs_fix_up;
    };
    if (investigation.adopt(steps_of(given)) || fails_in_hook()) {
      investigation.minimise();
      investigation.confirm();
    }
    return true;
  } catch (const TriageStopped&) {
    return false;
  }
}

ExitStatus minimize(RealClock& clock, const MinimizeArguments& arguments) {
  keep_recording_apart(arguments.board_options, {arguments.input});
  const auto outputs = choose_outputs(arguments.output);
  const Board board = load_board(clock, arguments.board, arguments.board_options);
  const Sequence steps =
      read_steps(arguments.input, corpus_options_for(board.log_addresses, arguments.corpus));
  const Symbols symbols =
      load_symbols(board.elf, [](const std::string& text) { fmt::print(stderr, "{}\n", text); });
  GivenSteps(board.device.wear).add(arguments.input, steps);
  Device device(clock, board.device);
  device.connect();
  check_sendable(device, steps);

  const auto stopped_at = std::make_shared<Time>(never);
  clock.on_interrupt([stopped_at, &clock] { *stopped_at = std::min(*stopped_at, clock.now()); });
  Investigation investigation(device, {},
                              {.time = arguments.time.value_or(5min),
                               .trials = SIZE_MAX / 64,
                               .hurry = [&] { return *stopped_at != never; },
                               .must_stop = [&] { return clock.now() - time_to_stop > *stopped_at; }});
  const Case whole = Case::of_sequence(steps);
  const bool is_finished =
      shrink_fault(investigation, device.info().keeps_setup ? whole.ending_at(steps.size() - 1) : whole,
                   device.info().fix_up);
  if (const WearGuard& wear = board.device.wear; !wear.record->sent.empty())
    fmt::print("{}\n", describe_counts(wear.record->sent, wear.budgets));
  const Finding& finding = investigation.finding();
  if (!is_finished && !investigation.has_cause()) {
    fmt::print("stopped before the fault was reproduced, so nothing was written\n");
    return ExitStatus::nothing_found;
  }
  if (is_finished && !finding.confirmed) {
    fmt::print("{} does not crash or hang {} reliably, so nothing was written\n",
               printable_name(arguments.input), printable_name(board.device.name));
    return ExitStatus::nothing_found;
  }

  const Sequence messages = finding.reproducer.messages();
  const Path& output = outputs[messages.size() == 1 ? 0 : 1];
  write_entry(output, messages, output.string() + fmt::format(".{}.tmp", ::getpid()));
  fmt::print("{}\n  saved   {}\n", describe_finding(finding, locate(symbols, finding.fault)),
             printable_name(output.native()));
  return ExitStatus::found;
}

}  // namespace

Command minimize_command() {
  const auto arguments = std::make_shared<MinimizeArguments>();
  Command command{"minimize", "Shrink an input or a sequence that crashes or hangs a board"};
  command.text("BOARD", "", "A board file or a URL", arguments->board).required = true;
  command.text("PATH", "", "A file, a *.seq folder or a log; several inputs run in order", arguments->input)
      .required = true;
  command
      .text("-o,--output", "PATH", "The result: a file, or a *.seq folder if it takes several inputs",
            arguments->output)
      .required = true;
  command.duration("--time", "How long each stage of shrinking may take. Default: 5m", arguments->time);
  add_corpus_options(command, arguments->corpus);
  add_board_options(command, arguments->board_options);
  command.run = [arguments](RealClock& clock) { return minimize(clock, *arguments); };
  return command;
}

}  // namespace feeler
