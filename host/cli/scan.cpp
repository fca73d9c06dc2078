// feeler scan: maps one ECU, and stops.
#include <fmt/core.h>

#include "base/printable.hpp"
#include "base/words.hpp"
#include "host/cli/board_arguments.hpp"
#include "host/cli/commands.hpp"
#include "host/cli/progress_line.hpp"
#include "host/formats/text.hpp"
#include "host/scan/scan.hpp"

namespace feeler {
namespace {

constexpr Duration scan_save_interval = 5s;

struct ScanArguments {
  std::string board, folder, identifiers, earlier;
  BoardOptions options;
  std::optional<Duration> time;
  bool json = false, dry_run = false;
};

Range identifiers_in(const std::string& text) {
  const Ranges ranges = Ranges::parse(text, 0xFFFF, "--identifiers");
  if (ranges.parts.size() > 1)
    throw UsageError("--identifiers takes one range", "write it like 0xf100-0xf1ff");
  return ranges.parts.front();
}

ScanReport read_scan(Path path) {
  if (std::filesystem::is_directory(path)) path /= "scan.json";
  return scan_from_json(read_text_file(path), path);
}

/// Returns the error that ended the scan early, if one did.
std::optional<Error> watch(RealClock& clock, Scan& scan, ProgressLine& line, std::optional<Duration> limit) {
  std::optional<Error> failure;
  // A second Ctrl-C need not wait for the end of a step.
  unsigned interrupts = 0;
  Signal wake(clock);
  clock.on_interrupt([&] {
    ++interrupts;
    scan.stop();
    wake.notify();
  });
  const std::unique_ptr<RealClock, void (*)(RealClock*)> ignore_interrupts(
      &clock, [](RealClock* real) { real->on_interrupt([] {}); });
  Task running = clock.spawn([&] {
    try {
      scan.run();
    } catch (const Error& error) {
      failure = error;
    }
    wake.notify();
  });
  const Time deadline = limit ? clock.now() + *limit : never;
  for (Time saved = clock.now(); !running.done() && interrupts < (scan.has_begun() ? 2 : 1);) {
    wake.wait_until(clock.now() + 200ms);
    if (clock.now() >= deadline) scan.stop();
    if (!scan.has_begun()) continue;
    line.show(scan.stage(), scan.requests(), scan.requests() + scan.requests_left());
    if (clock.now() < saved + scan_save_interval) continue;
    scan.save();
    saved = clock.now();
  }
  line.clear();
  if (running.done()) running.join();
  return failure;
}

void print_scan(const ScanArguments& arguments, const Scan& scan, const ScanReport& report,
                const std::vector<ScanChange>* changes) {
  fmt::print("{}\n", table_of(report));
  if (changes != nullptr) {
    fmt::print("{} since the earlier scan\n",
               changes->empty() ? "No change" : count_of(changes->size(), "change"));
    for (const auto& [where, before, after, counts] : *changes)
      fmt::print("  {}: {} -> {}{}\n", where, before, after, counts ? "" : " (may be a measurement)");
    fmt::print("\n");
  }
  fmt::print(
      "{}: {} in {}{}\n", report.complete ? "The scan is complete" : "The scan is unfinished",
      count_of(report.requests, "request"), format_duration(report.elapsed),
      report.unanswered == 0 ? "" : fmt::format(", {} with no answer", format_count(report.unanswered)));
  if (!report.complete) {
    fmt::print(
        "At least {} to go. {}\n", count_of(scan.requests_left(), "request"),
        arguments.folder.empty() ? "With -o DIR, a scan can be resumed." : "The same command resumes it.");
  }
  fmt::print("It covers the identifiers {}, and only what the guard allows: --dry-run lists that.\n",
             Ranges{{report.identifiers}}.text());
}

ExitStatus scan_ecu(RealClock& clock, const ScanArguments& arguments) {
  ScanOptions options;
  if (!arguments.identifiers.empty()) options.identifiers = identifiers_in(arguments.identifiers);
  auto earlier = arguments.earlier.empty() ? std::nullopt : std::optional(read_scan(arguments.earlier));
  const Board board = load_board(clock, arguments.board, arguments.options);
  if (board.dialect.name != "uds" && board.dialect.name != "kwp") {
    throw UsageError(
        fmt::format("a scan maps diagnostic services, and this board speaks {}", board.dialect.name),
        "give an ECU's board file, or add --dialect uds or --dialect kwp");
  }
  if (arguments.dry_run) {
    for (const std::string& text : board.guard_lines) fmt::print("{}\n", text);
    fmt::print("nothing was sent\n");
    return ExitStatus::nothing_found;
  }

  const TemporaryFolder temporary;
  CampaignStore store(arguments.folder.empty() ? temporary.path() : Path(arguments.folder));
  ProgressLine line(clock);
  options.on_note = [&](const std::string& text) { line.say(text); };
  Scan scan(clock, board.device, store, options);
  const std::optional<Error> failure = watch(clock, scan, line, arguments.time);
  if (!scan.has_begun())
    throw failure.value_or(LinkError("the scan was stopped before the ECU had answered", ""));
  scan.save();

  const ScanReport report = scan.report();
  if (!earlier) earlier = scan.earlier();
  const std::vector<ScanChange> changes =
      earlier ? changes_between(*earlier, report) : std::vector<ScanChange>();
  const std::string json = to_json(report, earlier ? &changes : nullptr);
  write_file_atomically(store.folder() / "scan.json", json, store.folder() / ".staging");
  if (arguments.json) {
    fmt::print("{}", json);
  } else {
    print_scan(arguments, scan, report, earlier ? &changes : nullptr);
  }
  if (!scan.requests_sent().empty())
    line.say(describe_counts(scan.requests_sent(), board.device.wear.budgets));
  const bool found = !report.findings.empty();
  if (failure && !found) throw Error(*failure);
  if (failure) line.say(std::string("feeler: ") + failure->what());
  return found || std::ranges::any_of(changes, &ScanChange::counts) ? ExitStatus::found
                                                                    : ExitStatus::nothing_found;
}

}  // namespace

Command scan_command() {
  const auto arguments = std::make_shared<ScanArguments>();
  Command command{"scan", "Map an ECU's sessions, services, identifiers and security levels"};
  command.text("BOARD", "", "A board file such as `feeler discover` writes, or a URL", arguments->board)
      .required = true;
  command.text("-o,--output", "DIR",
               "A campaign folder: the scan resumes there, and `fuzz` starts from its map",
               arguments->folder);
  command.flag("--json", "Print JSON in place of the table", arguments->json);
  command.text("--compare", "SCAN",
               "List what changed since this scan.json or folder. Default: the last scan in DIR",
               arguments->earlier);
  command.text("--identifiers", "RANGE",
               "The data and routine identifiers to try, as in 0xf100-0xf1ff. Default: all",
               arguments->identifiers);
  command.duration("--time", "Stop after this long, such as 90s or 10m", arguments->time);
  command.flag("--dry-run", "Show what the guard allows and denies. Opens no link", arguments->dry_run);
  add_board_options(command, arguments->options);
  command.examples =
      "feeler scan ecu-7e0.toml -o campaign\n"
      "feeler scan ecu-7e0.toml --compare last-release.json";
  command.run = [arguments](RealClock& clock) { return scan_ecu(clock, *arguments); };
  return command;
}

}  // namespace feeler
