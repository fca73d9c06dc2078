// One run of the search benchmark: bench-search KEY=VALUE..., which prints one JSON object.
#include <fmt/core.h>

#include "base/error.hpp"
#include "host/formats/framing_settings.hpp"
#include "host/formats/image_words.hpp"
#include "host/search/alphabet.hpp"
#include "tests/bench/search/meter.hpp"
#include "tests/bench/search/runs.hpp"

namespace feeler::bench {
namespace {

constexpr std::size_t longest_input = 200, assist_memory = 2048;

Run read_run(const Settings& settings, const Path& folder) {
  Run run;
  run.search.seed = settings.integer("seed", 0, INT64_MAX).value_or(1);
  run.search.max_len = longest_input;
  run.alphabet = settings.text("alphabet").value_or("printable");
  run.search.alphabet = parse_alphabet(run.alphabet, {});
  if (settings.boolean("words").value_or(false))
    run.search.dictionary = read_image_words(folder / "plain.so");
  if (const auto file = settings.text("board")) {
    run.search.framing = read_framing(Settings::from_toml(read_file(*file), *file));
  }
  for (const std::string& hex : split_words(settings.text("samples").value_or(""))) {
    run.seeds.push_back(from_hex(hex).value());
  }
  run.time = settings.duration("time").value_or(10min);
  run.goal = settings.integer("goal", 0, INT64_MAX).value_or(INT64_MAX);
  run.boards = settings.integer("boards", 1, 64).value_or(1);
  const std::int64_t slowdown = settings.integer("slowdown", 1, 1000).value_or(1);
  run.rig.per_execution *= slowdown;
  run.rig.per_input_byte *= slowdown;
  run.rig.sweeps = settings.boolean("sweeps").value_or(true);
  run.search.without = split_words(settings.text("without").value_or(""));
  run.rig.assist = settings.choice("shim", {"full", "released"}) == 1U ? 0 : assist_memory;
  return run;
}

/// A subject as its user would fuzz it: with the default settings, and all that its adapter tells.
std::string measure_metered(const Settings& settings, const Path& folder, Run run) {
  run.alphabet = "bytes";
  run.search.max_len = run.rig.max_input = settings.integer("buffer", 1, 32000).value_or(256);
  const MeterOptions options{
      .counter = static_cast<Counter>(settings.choice("counter", {"none", "exact", "jittery"}).value_or(0)),
      .seed = run.search.seed,
      .executions =
          static_cast<std::uint64_t>(settings.integer("executions", 1, INT64_MAX).value_or(INT64_MAX)),
      .finds_repeats = settings.boolean("repeats").value_or(false),
      .prints_new = settings.boolean("show").value_or(false)};
  const bool is_listed = settings.boolean("listed").value_or(false);
  settings.reject_unknown();
  Meter meter(folder, options);
  return is_listed ? meter.run_listed() : meter.run_campaign(run);
}

std::string measure(const Settings& settings) {
  const Path folder = settings.text("subject").value_or("");
  const Run run = read_run(settings, folder);
  if (settings.boolean("metered").value_or(false)) return measure_metered(settings, folder, run);
  const auto flaw =
      settings.choice("flaw", {"none", "noise", "never-incorrect", "always-complete", "early-offsets"});
  Subject subject(folder, settings.boolean("details").value_or(false), static_cast<Flaw>(flaw.value_or(0)),
                  run.search.seed);
  subject.print_valid = settings.boolean("show").value_or(false);
  const auto driver = settings.choice("driver", {"guided", "baseline", "random", "listed", "endurance"});
  const auto executions = settings.integer("executions", 10, INT64_MAX);
  settings.reject_unknown();
  switch (driver.value_or(0)) {
    case 0:
      return run_guided(subject, run);
    case 1:
      return run_baseline(subject, run);
    case 2:
      return run_random(subject, run);
    case 3:
      return run_listed(subject);
    default:
      return run_endurance(folder, run, executions.value_or(100'000'000));
  }
}

}  // namespace
}  // namespace feeler::bench

int main(int count, char** words) {
  try {
    feeler::Settings settings("bench-search");
    for (const std::string& word : std::vector<std::string>(words + 1, words + count)) {
      const std::size_t equals = word.find('=');
      settings.set(word.substr(0, equals), word.substr(equals + 1), word);
    }
    fmt::print("{{{}}}\n", feeler::bench::measure(settings));
    return 0;
  } catch (const feeler::Error& error) {
    fmt::print(stderr, "bench-search: {}\n", error.what());
    return static_cast<int>(error.status());
  }
}
