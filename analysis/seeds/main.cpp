// The feeler-seeds program: C sources in, seeds out.
#include <fmt/core.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdio>

#include "analysis/seeds/arguments.hpp"
#include "analysis/seeds/report.hpp"
#include "base/error.hpp"
#include "base/terminal.hpp"

namespace feeler::analysis {
namespace {

Time now() { return std::chrono::steady_clock::now(); }

Duration cpu_time() {
  Duration total{};
  for (const auto who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage usage{};
    ::getrusage(who, &usage);
    for (const timeval part : {usage.ru_utime, usage.ru_stime})
      total += std::chrono::seconds(part.tv_sec) + std::chrono::microseconds(part.tv_usec);
  }
  return total;
}

/// Holds back Ctrl-C and its kin, so that the analysis can end with its report.
class Interrupts {
 public:
  Interrupts() {
    sigemptyset(&signals_);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals_, signal);
    ::sigprocmask(SIG_BLOCK, &signals_, nullptr);
  }
  bool has_come() const {
    const timespec at_once{};
    return ::sigtimedwait(&signals_, nullptr, &at_once) > 0;
  }

 private:
  sigset_t signals_{};
};

/// On a terminal, one line that is written over. In a log, a line now and then.
class Display {
 public:
  explicit Display(bool is_wanted) : is_wanted_(is_wanted) {}

  void show(const std::string& status) {
    if (!is_wanted_) return;
    const std::string line = fmt::format(
        "{:>7}  {}", format_duration(std::chrono::floor<std::chrono::seconds>(now() - start_)), status);
    if (live_.is_terminal()) return live_.draw({line});
    if (now() < next_line_) return;
    fmt::print(stderr, "{}\n", line);
    next_line_ = now() + 15s;
  }
  void note(const std::string& text) {
    clear();
    fmt::print(stderr, "feeler: {}\n", text);
  }
  void clear() { live_.clear(); }

 private:
  bool is_wanted_;
  LiveLines live_{stderr};
  Time start_ = now();
  Time next_line_ = start_ + 15s;
};

void run_each(const Program& program, const Path& folder) {
  Formulas formulas;
  Interpreter interpreter(program, formulas);
  for (const Path& file : std::set<Path>(std::filesystem::directory_iterator(folder), {})) {
    const Run run = interpreter.run(read_file(file));
    const bool has_result = run.ending == Run::Ending::returned || run.ending == Run::Ending::exited;
    fmt::print("{} {}\n", file.filename().string(),
               run.fault    ? program.where(run.fault->at) + ": " + run.fault->what
               : has_result ? std::to_string(run.result)
                            : "unfinished");
  }
}

void run(Arguments arguments) {
  const Time start = now();
  const Interrupts interrupts;
  Display display(!arguments.stream);
  arguments.sources.deadline = arguments.options.deadline = start + arguments.time;
  arguments.sources.on_note = [&](const std::string& text) { display.note(text); };
  arguments.sources.on_progress = [&](std::size_t done, std::size_t all) {
    if (interrupts.has_come()) throw UsageError("interrupted while the sources were compiled", "");
    display.show(fmt::format("compiling: {} of {}", done, count_of(all, "file")));
  };
  const Program program = load_program(arguments.sources);
  if (!arguments.run.empty()) return run_each(program, arguments.run);

  if (!arguments.output.empty()) make_folders(arguments.output);
  if (arguments.stream) fmt::print("ready\n");
  arguments.options.on_seed = [&](const Seed& seed) {
    if (!arguments.output.empty()) write_file(arguments.output / file_name_of(seed.input), seed.input);
    if (arguments.stream) fmt::print("seed {}\n", to_hex(seed.input));
  };
  arguments.options.on_progress = [&](const Progress& progress) {
    display.show(fmt::format("{}: {}, {}", progress.stage, count_of(progress.seeds, "seed"),
                             count_of(progress.edges, "edge")));
    return !interrupts.has_come();
  };
  display.show("weighing branches");
  const Analysis analysis = analyse(program, arguments.options);
  display.clear();
  const Report report{program, analysis, now() - start, cpu_time(), arguments.output.string()};
  if (!arguments.stream) fmt::print("{}", arguments.json ? as_json(report) : as_text(report));
}

}  // namespace
}  // namespace feeler::analysis

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    if (const auto arguments = feeler::analysis::read_arguments({argv + 1, argv + argc}))
      feeler::analysis::run(*arguments);
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "feeler: {}\n", error.what());
    return static_cast<int>(feeler::ExitStatus::usage);
  }
}
