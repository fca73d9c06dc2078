// feeler check: measures the link, and says what is wrong with the verdicts.
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <span>
#include <utility>

#include "base/printable.hpp"
#include "base/words.hpp"
#include "host/check/verdict_check.hpp"
#include "host/cli/board_arguments.hpp"
#include "host/cli/commands.hpp"
#include "host/core/counter_advice.hpp"
#include "host/formats/corpus/corpus.hpp"
#include "host/probe/probe.hpp"
#include "host/report/finding_text.hpp"
#include "host/report/status_screen.hpp"
#include "host/triage/runner.hpp"

namespace feeler {
namespace {

constexpr std::size_t most_samples = 200;
constexpr std::uint64_t least_executions = 600, most_executions = 300'000;
/// Each fault costs resets, and finding them is the work of `fuzz`. So a few end the survey, and
/// more end the check.
constexpr unsigned faults_for_survey = 6, most_faults = 20;

struct CheckArguments {
  std::string board;
  BoardOptions options;
  std::vector<std::string> samples;
  std::optional<Duration> time;
};

/// Ends the check of the verdicts early.
struct CutShort {
  std::string why;
};

void row(std::string_view label, const std::string& text) {
  fmt::print("{:<10}{}\n", label, printable_text(text));
}

std::vector<Input> read_samples(const std::vector<std::string>& paths) {
  std::vector<Input> samples;
  if (paths.empty()) return samples;
  const auto corpus = open_corpus({paths.begin(), paths.end()}, {});
  for (auto entry = corpus->next(); entry && samples.size() < most_samples; entry = corpus->next()) {
    samples.insert(samples.end(), entry->content.inputs.begin(), entry->content.inputs.end());
  }
  return samples;
}

void print_device(const Board& board, const Device& device) {
  const DeviceInfo& info = device.info();
  row("board",
      fmt::format("{}{}, dialect {}", printable_name(board.device.name),
                  info.identity.empty() ? "" : ", firmware " + quote(info.identity), board.dialect.name));
  std::string abilities =
      fmt::format("up to {}, {} in flight, {}", count_of(info.max_input, "byte"), info.in_flight,
                  info.sweeps ? "sweeps" : "one input for each round trip");
  if (info.reset_hook) abilities += ", reset hook";
  if (info.stateful) abilities += ", stateful";
  if (info.keeps_setup && info.replies) abilities += ", replies";
  if (info.restores) abilities += ", save and restore";
  if (info.fix_up) abilities += ", fix-up hook";
  if (info.cycles) abilities += ", cycle counts";
  row("inputs", abilities);
  if (board.probe) {
    const char* label = "probe";
    for (const std::string& line : board.probe->describe()) row(std::exchange(label, ""), line);
  }
  row("reset",
      device.config().reset ? "by feeler" : "only by the board's own watchdog; a board file can add a way");
}

void print_link(const Device& device, std::uint64_t executions, Duration elapsed) {
  const LinkStats link = device.stats().link;
  row("link", fmt::format("{} round trip; {} bytes sent, {} received",
                          format_duration(device.info().costs.round_trip), format_count(link.sent),
                          format_count(link.received)));
  row("speed",
      fmt::format(
          "{} in {}, {} a second", count_of(executions, "execution"), format_duration(elapsed),
          format_count(static_cast<std::uint64_t>(executions / std::max(to_seconds(elapsed), 1e-6)))));
  std::string faults;
  for (const auto& [cause, count] : link.faults) {
    if (count > 0) faults += fmt::format("{}{}: {}", faults.empty() ? "" : ", ", cause, format_count(count));
  }
  row("losses", faults.empty()
                    ? "none"
                    : faults + "\n          if these are many, check the wiring or lower the speed");
}

void print_counter(const VerdictReport& report, const DeviceInfo& info) {
  if (report.counter) {
    row("counter", describe(*report.counter));
  } else if (info.sweeps && !info.cycles) {
    row("counter", "none, so the search goes by verdicts alone\n          " + missing_counter().remedy);
  }
}

/// Returns whether a flaw is bad enough to fail the check.
bool print_verdicts(const VerdictReport& report, bool strict) {
  std::string counts;
  for (const auto& [outcome, count] : report.counts) {
    counts += fmt::format("{}{} {}", counts.empty() ? "" : ", ", format_count(count),
                          outcome == Outcome::wrong_length ? "of the wrong length" : name_of(outcome));
  }
  row("verdicts", counts.empty() ? "none" : counts);
  if (report.valid) row("valid", "such as " + quote(*report.valid));
  for (const Flaw& flaw : report.flaws) {
    fmt::print("\n{}: {}\n", strict && flaw.is_serious() ? "problem" : "warning", flaw.title());
    for (const std::string& line : flaw.example) {
      fmt::print("  {:<9}{}\n", &line == flaw.example.data() ? "example:" : "", line);
    }
    if (strict) fmt::print("  remedy:  {}\n", flaw.remedy());
  }
  for (const Obstacle& obstacle : report.obstacles) fmt::print("\n{}\n", describe(obstacle));
  return strict && std::ranges::any_of(report.flaws, &Flaw::is_serious);
}

/// Returns whether any is confirmed.
bool print_faults(const Board& board, const KnownFaults& known, std::uint64_t unexplained) {
  for (const Finding& finding : known.all()) {
    const Symbols symbols =
        load_symbols(board.elf, [](const std::string& note) { fmt::print("{}\n", note); });
    fmt::print("\n{}\n", describe_finding(finding, locate(symbols, finding.fault)));
  }
  if (unexplained > 0) {
    fmt::print(
        "\nwarning: the board restarted or fell silent {} that no input explains\n"
        "  remedy:  check its power and its watchdog, or raise --timeout\n",
        count_of(unexplained, "time"));
  }
  return std::ranges::any_of(known.all(), &Finding::confirmed);
}

class Check {
 public:
  Check(RealClock& clock, const CheckArguments& arguments)
      : clock_(clock),
        time_(arguments.time.value_or(5s)),
        plan_{.samples = read_samples(arguments.samples)},
        board_(load_board(clock, arguments.board, arguments.options)),
        device_(clock, board_.device) {}

  ExitStatus run() {
    device_.connect();
    print_device(board_, device_);
    clock_.on_interrupt([stop = stop_] { *stop = true; });
    Runner runner(device_, known_,
                  {.avoid = true,
                   .limits = {.must_stop = [this] { return *stop_; }},
                   .on_fault = [this](const FaultReport&) { ++faults_; }});
    bool bad_adapter = false;
    try {
      bad_adapter = examine(runner);
    } catch (const CutShort& cut) {
      row("verdicts", "not checked: " + cut.why);
    } catch (const LinkError& error) {
      if (!print_faults(board_, known_, 0)) throw;
      fmt::print(stderr, "feeler: {}\n", printable_text(error.what()));
      return ExitStatus::found;
    }
    if (print_faults(board_, known_, runner.unexplained())) {
      fmt::print("\nThe check ran into a real fault; `feeler fuzz` saves such inputs.\n");
      return ExitStatus::found;
    }
    if (bad_adapter) {
      if (!board_.dialect.verdict_help.empty()) fmt::print("\n{}\n", board_.dialect.verdict_help);
      fmt::print("\nMend the adapter, and check again.\n");
      return ExitStatus::usage;
    }
    if (faults_ > most_faults)
      throw LinkError("the board keeps going down", "check its power and its watchdog");
    if (!*stop_) print_next_step();
    return ExitStatus::nothing_found;
  }

 private:
  bool examine(Runner& runner) {
    const bool strict = board_.dialect.strict_verdicts;
    plan_.has_adapter = board_.dialect.has_adapter;
    plan_.framing = board_.device.framing;
    const Time began = clock_.now();
    plan_.is_enough = [this, until = began + time_ * 3 / 4](std::uint64_t executions) {
      return faults_ >= faults_for_survey || executions >= most_executions ||
             (executions >= least_executions && clock_.now() >= until);
    };
    Examinee examinee{.info = device_.info(), .ask = [&](const Query& query) { return ask(runner, query); }};
    if (strict) examinee.reset = [this] { device_.reset(); };

    const VerdictReport report = check_verdicts(examinee, plan_);
    print_link(device_, executions_, clock_.now() - began);
    runner.settle();
    print_counter(report, device_.info());
    is_unproven_ = plan_.has_adapter && !report.valid;
    return print_verdicts(report, strict);
  }

  std::vector<Result> ask(Runner& runner, const Query& query) {
    if (*stop_) throw CutShort{"interrupted"};
    if (faults_ > most_faults) throw CutShort{"the board went down too often"};
    std::vector<Result> results = runner.ask(query).results;
    if (*stop_) throw CutShort{"interrupted"};
    executions_ += std::ranges::count_if(results, was_run, &Result::outcome);
    return results;
  }

  void print_next_step() const {
    CommandLine next{program_invocation_name, "fuzz", board_.spec, "-o", "out"};
    next.insert(next.end(), board_.flags.begin(), board_.flags.end());
    fmt::print("\n{}: {}\n",
               is_unproven_ ? "No input was complete, so the verdicts are only partly checked. To fuzz anyway"
                            : "Ready to fuzz",
               shell_join(next));
  }

  RealClock& clock_;
  Duration time_;
  CheckPlan plan_;
  Board board_;
  Device device_;
  KnownFaults known_;
  std::shared_ptr<bool> stop_ = std::make_shared<bool>(false);
  bool is_unproven_ = false;
  unsigned faults_ = 0;
  std::uint64_t executions_ = 0;
};

}  // namespace

Command check_command() {
  const auto arguments = std::make_shared<CheckArguments>();
  Command command{.name = "check",
                  .summary = "Test the link and the verdicts, and say what to fix",
                  .run = [arguments](RealClock& clock) { return Check(clock, *arguments).run(); },
                  .examples = "feeler check serial:/dev/ttyUSB0\nfeeler check board.toml -i samples/"};
  command.text("BOARD", "", "A board file or a URL", arguments->board).required = true;
  command.texts("-i,--input", "PATH", "Valid inputs, whose prefixes are checked too", arguments->samples);
  command.duration("--time", "About how long to look (default 5s)", arguments->time);
  add_board_options(command, arguments->options);
  return command;
}

}  // namespace feeler
