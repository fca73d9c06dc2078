#include <algorithm>

#include "host/replay/job.hpp"
#include "host/replay/json_lines.hpp"
#include "tests/sim/simulated_board.hpp"
#include "tests/unit/corpus/reading.hpp"

namespace feeler::test {
namespace {

using Outcomes = std::vector<std::string>;

/// A board with one bug of each kind, and a replay's files and output.
struct Bench {
  explicit Bench(const Rig& rig = {}) : board(clock, rig, target()), config(board.device_config()) {}

  SimulatedTarget target() {
    return {.run =
                [this](SimulatedBoard& self, const std::uint8_t* data, std::size_t size) {
                  const ByteView input = view_of(data, size);
                  ran.emplace_back(input);
                  times.push_back(self.now());
                  if (input == "crash" || (input == "fire" && armed) ||
                      (input == "once" && !std::exchange(spent, true)))
                    self.crash(0x100 + size);
                  if (input == "hang") self.hang();
                  if (input == "late") self.crash_after(30ms, 0x200);
                  if (input == "unplug") self.disconnect(1h);
                  if (input == "arm") armed = true;
                  if (input == "count") return feeler_with_detail(feeler_complete(), ++count);
                  if (input == "version") return feeler_with_detail(feeler_complete(), version);
                  if (const auto bad = input.find('!'); bad != input.npos) return feeler_incorrect_at(bad);
                  return std::ranges::count(input, '"') % 2 == 0 ? feeler_complete() : feeler_incomplete();
                },
            .boot = [this] { armed = false, count = 0; },
            .fix_up =
                [](std::uint8_t* data, std::size_t size, std::size_t) {
                  if (size == 5 && data[0] == 'C') data[0] = 'c';
                  return size;
                }};
  }

  Path folder_of(const Sequence& inputs, const std::string& name = "corpus") const {
    for (std::size_t i = 0; i < inputs.size(); ++i) put(top / name / std::to_string(1000 + i), inputs[i]);
    return top / name;
  }

  Outcomes run(ReplayJob job) {
    using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
    File out_file(std::fopen((top / "out").c_str(), "w"), std::fclose),
        err_file(std::fopen((top / "err").c_str(), "w"), std::fclose);
    job.json = true;
    job.out = out_file.get();
    job.err = err_file.get();
    error.clear();
    try {
      status = run_replay(clock, config, job);
    } catch (const Error& caught) {
      status = caught.status();
      error = caught.what();
    }
    out_file.reset();
    err_file.reset();
    out = read_file(top / "out");
    err = read_file(top / "err");
    Outcomes outcomes;
    for (std::size_t at = 0; at < out.size(); at = out.find('\n', at) + 1) {
      outcomes.push_back(from_json_line(out.substr(at, out.find('\n', at) - at)).outcome.value_or("null"));
    }
    return outcomes;
  }

  TemporaryFolder top;
  SimulatedClock clock;
  Sequence ran;
  std::vector<Time> times;
  bool armed = false, spent = false;
  std::uint16_t count = 0, version = 1;
  SimulatedBoard board;
  DeviceConfig config;
  ExitStatus status{};
  std::string out, err, error;
};

}  // namespace

TEST_CASE("each input gets a line in the documented form, in order") {
  Bench bench;
  bench.config.name = "b\"\xc3\xa4";
  const Path corpus = bench.folder_of({"{}", "ab!", "\"", "", Bytes(257, 'a')});
  CHECK(bench.run({.paths = {corpus}}) ==
        Outcomes{"complete", "incorrect", "incomplete", "complete", "too-long"});
  CHECK(bench.status == ExitStatus::nothing_found);
  CHECK_THAT(
      bench.out,
      contains(
          R"({"source": ")" + corpus.string() +
          R"(/1001", "board": "b\"\u00e4", "hex": "616221", "outcome": "incorrect", "offset": 2, "detail": )"));
  CHECK_THAT(bench.err, contains("1 too-long"));
}

TEST_CASE("a fault anywhere in a full pipeline is blamed on its input alone, and the run goes on") {
  const bool record = GENERATE(true, false);
  const auto [culprit, outcome] =
      GENERATE(table<std::string, std::string>({{"crash", "crash"}, {"hang", "hang"}, {"late", "crash"}}));
  for (const std::size_t place : {0, 1, 5, 38, 39}) {
    CAPTURE(record, culprit, place);
    Bench bench({.record = record});
    Sequence inputs;
    for (int i = 0; i < 40; ++i) inputs.push_back("input " + std::to_string(i));
    Outcomes expected(inputs.size(), "complete");
    inputs[place] = culprit;
    expected[place] = outcome;
    CHECK(bench.run({.paths = {bench.folder_of(inputs)}}) == expected);
    CHECK(bench.status == ExitStatus::found);
  }
}

TEST_CASE("every hit of a known fault is reported, however many follow each other") {
  Bench bench;
  CHECK(bench.run({.paths = {bench.folder_of(Sequence(20, "crash"))}}) == Outcomes(20, "crash"));
}

TEST_CASE("a fault that takes two inputs names the earlier one, and leaves no state behind") {
  Bench bench;
  CHECK(bench.run({.paths = {bench.folder_of({"arm", "x", "fire", "fire"})}}) ==
        Outcomes{"complete", "complete", "crash", "complete"});
  CHECK_THAT(bench.out, contains(R"("after": ["61726d"])"));
}

TEST_CASE("a fault that the board reports and no input repeats fails the run, and blames nothing") {
  Bench bench;
  CHECK(bench.run({.paths = {bench.folder_of({"a", "once", "b"})}}) == Outcomes(3, "complete"));
  CHECK(bench.status == ExitStatus::found);
  CHECK_THAT(bench.err, contains("no input made it do so again"));
}

TEST_CASE("a sequence runs after one reset, and --reset gives one to every input") {
  Bench bench;
  const Path arm = bench.folder_of({"arm"}, "arm"), fire = bench.folder_of({"fire"}, "fire.seq"),
             both = bench.folder_of({"arm", "fire"}, "both.seq");
  CHECK(bench.run({.paths = {arm, fire}}) == Outcomes{"complete", "complete"});
  CHECK(bench.run({.paths = {both}, .options = {.reset_each = true}}) == Outcomes{"complete", "crash"});
  CHECK(bench.run({.paths = {bench.folder_of({"arm", "fire"})}, .options = {.reset_each = true}}) ==
        Outcomes{"complete", "complete"});

  bench.config.reset = {};
  bench.run({.paths = {arm}, .options = {.reset_each = true}});
  CHECK_THAT(bench.error, contains("[reset]"));
}

TEST_CASE("inputs are sent as they are, unless the fix_up hook is asked for") {
  Bench bench;
  const Path corpus = bench.folder_of({"Crash"});
  CHECK(bench.run({.paths = {corpus}}) == Outcomes{"complete"});
  CHECK(bench.run({.paths = {corpus}, .options = {.fix_up = true}}) == Outcomes{"crash"});
  CHECK_THAT(bench.out, contains(R"("fixed": "6372617368")"));
}

TEST_CASE("--repeat runs the whole corpus again") {
  Bench bench;
  CHECK(bench.run({.paths = {bench.folder_of({"fire", "arm"})}, .repeat = 2}) ==
        Outcomes{"complete", "complete", "crash", "complete"});
}

TEST_CASE("--timing keeps the gaps of a log") {
  Bench bench;
  const Path log =
      put(bench.top / "log",
          "(100.000000) can0 7E0#0141\n(100.250000) can0 7E0#0142\n(130.250000) can0 7E0#0143\n");
  bench.run({.paths = {log}, .corpus = for_ecu(), .options = {.keep_timing = true}});
  const auto time_of = [&](const char* input) {
    return bench.times.at(std::ranges::find(bench.ran, input) - bench.ran.begin());
  };
  CHECK(std::chrono::abs(time_of("B") - time_of("A") - 250ms) < 1ms);
  CHECK(std::chrono::abs(time_of("C") - time_of("B") - 30s) < 1ms);
}

TEST_CASE("a dry run opens no link, and shows what the guard refuses") {
  Bench bench;
  bench.config.allows = [](ByteView input) { return input != "crash"; };
  const Path corpus = bench.folder_of({"a", "crash"});
  CHECK(bench.run({.paths = {corpus}}) == Outcomes{"complete", "refused"});
  bench.config.open_link = nullptr;
  CHECK(bench.run({.paths = {corpus}, .dry_run = true}) == Outcomes{"null", "refused"});
  CHECK(bench.status == ExitStatus::nothing_found);
}

TEST_CASE("a broken file sends nothing, and neither it nor an empty folder passes") {
  Bench bench;
  bench.config.open_link = nullptr;
  CHECK(bench.run({.paths = {put(bench.top / "a.hex", "41 42\n43 4\n")}}).empty());
  CHECK_THAT(bench.error, contains("a.hex:2"));
  make_folders(bench.top / "empty");
  bench.run({.paths = {bench.top / "empty"}});
  CHECK(bench.status == ExitStatus::usage);
}

TEST_CASE("when the link is lost the results so far are kept, and a crash outranks the loss") {
  const std::string first = GENERATE("a", "crash");
  Bench bench({.in_flight = 1});
  const Outcomes outcomes =
      bench.run({.paths = {bench.folder_of({first, "b", "unplug", "c"})}, .junit = bench.top / "junit.xml"});
  CHECK(outcomes == Outcomes{first == "a" ? "complete" : "crash", "complete"});
  CHECK(bench.status == (first == "a" ? ExitStatus::link : ExitStatus::found));
  CHECK_THAT(bench.error + bench.err, contains("stopped at") && contains("corpus/1002"));
  CHECK_THAT(read_file(bench.top / "junit.xml"), contains("errors=\"1\""));
}

TEST_CASE("an interrupt ends the run with every input that was sent reported") {
  Bench bench;
  const auto seen = [&] { return std::ranges::count(bench.ran, "x"); };
  const Outcomes outcomes = bench.run(
      {.paths = {bench.folder_of(Sequence(100, "x"))}, .should_stop = [&] { return seen() >= 10; }});
  CHECK(std::ssize(outcomes) == seen());
  CHECK(outcomes.size() < 30);
}

TEST_CASE("--expect lists what changed, matching by bytes and repeated inputs in turn") {
  Bench bench;
  const Path before = bench.top / "before.jsonl";
  bench.run({.paths = {bench.folder_of({"count", "version", "count", "gone"}, "old.seq")}});
  put(before, "\xef\xbb\xbf" + bench.out);
  ReplayJob job{.paths = {bench.folder_of({"version", "new", "count", "count"}, "new.seq")},
                .repeat = 2,
                .expect = before};
  bench.run(job);
  CHECK(bench.status == ExitStatus::nothing_found);
  CHECK_THAT(bench.err, contains("0 changed, 6 the same, 2 new, 1 not replayed"));

  bench.version = 2;
  bench.run(job);
  CHECK(bench.status == ExitStatus::found);
  CHECK_THAT(bench.err, contains("new.seq/1000") && contains("detail was 1, is 2") && contains("2 changed"));
  job.compared = Compared::outcome;
  bench.run(job);
  CHECK(bench.status == ExitStatus::nothing_found);
}

TEST_CASE("--expect tells a changed reply or outcome, and a moved offset only if asked") {
  const auto change = [](const Result& before, const Result& now, Compared compared = Compared::reply) {
    const std::string line = to_json_line({.input = "x", .result = before});
    return Expectations(ByteReader::of_bytes(line), "before", compared, {})
        .compare({.input = "x", .result = now});
  };
  const Result answered{.outcome = Outcome::complete, .reply = "\x62\x01"};
  CHECK(change(answered, answered) == std::nullopt);
  CHECK(change(answered, {.outcome = Outcome::complete, .reply = "\x62\x02"}) == "reply was 62 01, is 62 02");
  CHECK(change(answered, {.outcome = Outcome::hang}) ==
        "outcome was complete, is hang; reply was 62 01, is none");
  CHECK(change({.outcome = Outcome::wrong_length}, {.outcome = Outcome::wrong_length}) == std::nullopt);
  CHECK(change({Outcome::incorrect, 1}, {Outcome::incorrect, 2}) == std::nullopt);
  CHECK(change({Outcome::incorrect, 1}, {Outcome::incorrect, 2}, Compared::all) == "offset was 1, is 2");
}

TEST_CASE("an --expect file that can gate nothing is refused") {
  const auto [content, cause] = GENERATE(table<std::string, std::string>({
      {"", "holds no result"},
      {R"({"hex": "61", "outcome": null})", "holds no result"},
      {R"({"hex": "62", "outcome": "complete"})", "none of these inputs"},
      {R"({"hex": "61", "outcome": "fine"})", "before:1: \"fine\" is not an outcome"},
      {"\n{\"hex\": \"61\", \"outc", "before:2: the line is not a whole JSON object"},
  }));
  Bench bench;
  bench.run({.paths = {bench.folder_of({"a"})}, .expect = put(bench.top / "before", content)});
  CHECK(bench.status == ExitStatus::usage);
  CHECK_THAT(bench.error, contains(cause));
}

TEST_CASE("distilling keeps the smallest input of each behaviour, and sequences whole") {
  Bench bench;
  const Path corpus = bench.folder_of({"long", "a", "bad!", "!", "crash", "crash", Bytes(300, 'a'), "\""});
  bench.run({.paths = {corpus, bench.folder_of({"arm", "fire"}, "both.seq")}, .distil = bench.top / "few"});
  const Reading few = read_corpus(bench.top / "few");
  CHECK(few.inputs == Sequence{"!", "crash", "\"", "arm", "fire"});
  CHECK(few.entries.back().is_sequence());
  bench.run({.paths = {corpus}, .distil = bench.top / "few"});
  CHECK_THAT(bench.error, contains("is not empty"));
}

TEST_CASE("distilling by states tells apart inputs with the same result") {
  Bench bench;
  const Path corpus = bench.folder_of({"a", "bb", "\"long\"", "\"b\""});
  bench.run({.paths = {corpus}, .distil = bench.top / "results"});
  CHECK(read_corpus(bench.top / "results").inputs == Sequence{"a"});
  bench.run({.paths = {corpus}, .options = {.trace_states = true}, .distil = bench.top / "states"});
  CHECK(read_corpus(bench.top / "states").inputs == Sequence{"\"b\""});
}

}  // namespace feeler::test
