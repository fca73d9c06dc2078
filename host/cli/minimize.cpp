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

  const auto interrupted = std::make_shared<bool>(false);
  clock.on_interrupt([interrupted] { *interrupted = true; });
  Investigation investigation(device, {},
                              {arguments.time.value_or(5min), SIZE_MAX / 2, [=] { return *interrupted; }});
  const Case whole = Case::of_sequence(steps);
  if (investigation.adopt(steps_of(device.info().keeps_setup ? whole.ending_at(steps.size() - 1) : whole))) {
    investigation.minimise();
    investigation.confirm();
  }
  const Finding& finding = investigation.finding();
  if (!finding.confirmed) {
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
