// Cases on a stateful shim: the set-up, carried values, replies, and what triage makes of a sequence.
#include "host/core/carry.hpp"
#include "tests/rigs/bench_top.hpp"
#include "tests/rigs/scripted_port.hpp"
#include "tests/rigs/simulated_bootloader.hpp"
#include "tests/support/catch.hpp"

namespace feeler::test {
namespace {

const Input sync_up = hex("7f 55"), get_token = hex("10"), unlock = hex("11") + "{{reply:10:1:4}}";

Query sweep_of(Setup setup, Input prefix, Bytes tail = {}) {
  Query query{.setup = std::move(setup), .prefix = std::move(prefix), .tail = std::move(tail)};
  for (unsigned byte = 0; byte < 256; ++byte) query.candidates.push_back(one_byte(byte));
  return query;
}

Query one_case(Setup setup, Input input, Wants wants = {}) {
  return {.setup = std::move(setup), .prefix = std::move(input), .candidates = {Bytes()}, .wants = wants};
}

std::size_t count_of_outcome(const Answer& answer, Outcome outcome) {
  return static_cast<std::size_t>(std::ranges::count(answer.results, outcome, &Result::outcome));
}

/// Notes every message since its reset, and replies with them all.
struct Recorder {
  static inline Bytes heard, kept;

  static SimulatedTarget target() {
    SimulatedTarget recorder = target_of([](SimulatedBoard&, ByteView input) {
      heard.append(input) += ';';
      return feeler_with_detail(feeler_complete(), stable_hash(heard) & 0xff);
    });
    recorder.reset = [] { heard.clear(); };
    recorder.stateful = true;
    recorder.reply = [](std::uint8_t* bytes, std::size_t capacity) {
      return heard.copy(reinterpret_cast<char*>(bytes), capacity);
    };
    return recorder;
  }
};

}  // namespace

TEST_CASE("a carried value is read from the latest message that starts as it says") {
  const Sequence earlier{"ab", "cd", "ax", "e"}, replies{"0123", "4567", "89", "zz"};
  CHECK(with_values("<{{reply:6162:1:2}}|{{reply:61:1:3}}|{{reply::0:1}}>", earlier, replies) ==
        Bytes("<12|9\0\0|z>", 10));
  CHECK(with_values("{{reply:ff:0:2}}", earlier, replies) == Bytes(2, '\0'));
  CHECK(name_source(earlier, 0) == "ab");
  CHECK(!name_source({"a", "ab"}, 0));
  for (const char* plain :
       {"{{reply:6:0:1}}", "{{reply:61:0:0}}", "{{reply:61:0:65}}", "{{reply:61:0}}", "{{reply:"})
    CHECK(with_values(plain, earlier, replies) == plain);
}

TEST_CASE("each candidate runs after a reset and its own set-up, however the case reaches the device") {
  Rig rig;
  SimulatedTarget target = Recorder::target();
  SECTION("kept on the device") { target.setup_size = 512; }
  SECTION("too long for the device") { rig.max_input = 24; }
  SECTION("on a bad line") { rig.line.flip = rig.line.drop = 0.002; }
  SECTION("too long, on a bad line") { rig.max_input = 24, rig.line.flip = 0.0005; }
  SECTION("with save and restore") {
    target.save = [] { Recorder::kept = Recorder::heard; };
    target.restore = [] { Recorder::heard = Recorder::kept; };
  }
  BenchTop top(rig, target);
  std::vector<Query> queries;
  for (const Setup& setup :
       {Setup{}, {"first"}, {"first", "", "the second one", "third"}, Setup{}, {"other"}}) {
    queries.push_back(sweep_of(setup, "<", ">"));
    queries.back().candidates.resize(40);
    queries.back().wants.detail = true;
  }
  for (const Answer& answer : top.run(queries)) {
    for (std::size_t i = 0; i < answer.results.size(); ++i) {
      Bytes expected;
      for (const Input& message : answer.query.case_at(i).messages()) expected += message + ';';
      REQUIRE(answer.results[i].detail == (stable_hash(expected) & 0xff));
    }
  }
}

TEST_CASE("save and restore run the set-up once for a sweep") {
  SimulatedTarget target = Recorder::target();
  target.save = [] { Recorder::kept = Recorder::heard; };
  target.restore = [] { Recorder::heard = Recorder::kept; };
  BenchTop top({}, target);
  top.run(std::vector(20, sweep_of({"a", "b", "c", "d"}, "e")));
  CHECK(top.board.executions() < 20 * 256 * 1.1);
}

TEST_CASE("a reply comes with its verdict, and its bytes reach any later message") {
  Rig rig;
  rig.max_input = GENERATE(256, 48);
  BenchTop top(rig, Recorder::target());
  const Setup setup{"xyz", "a{{reply:78:1:2}}"};
  const Answer whole = top.runner.ask(one_case(setup, "{{reply:78:0:1}}-{{reply::4:2}}", {.reply = true}));
  CHECK(whole.results[0].outcome == Outcome::complete);
  CHECK(whole.results[0].reply == "xyz;ayz;x-ay;");

  const Answer swept = top.runner.ask(
      {.setup = setup, .candidates = {"", "long"}, .tail = "{{reply:78:2:1}}.", .wants = {.detail = true}});
  CHECK(swept.results[0].detail == (stable_hash("xyz;ayz;z.;") & 0xff));
  CHECK(swept.results[1].detail == (stable_hash("xyz;ayz;longz.;") & 0xff));
}

TEST_CASE("a token that differs on each run is carried for every candidate of a sweep") {
  BenchTop top({}, simulated_bootloader());
  CHECK(count_of_outcome(top.runner.ask(sweep_of({sync_up, get_token, unlock}, hex("12 00"))),
                         Outcome::complete) == 256);
  CHECK(count_of_outcome(top.runner.ask(sweep_of({sync_up, get_token}, hex("12 00"))), Outcome::blocked) ==
        256);
}

TEST_CASE("with four messages of set-up, the device is the limit and not the link") {
  BenchTop top({}, Recorder::target());
  std::vector<Query> queries;
  for (char c = 'A'; c <= 'z'; ++c) queries.push_back(sweep_of(Setup(4, Input(8, c)), "prefix!"));
  const Time start = top.clock.now();
  top.run(queries);
  const Rig rig;
  const Duration busy =
      (rig.per_execution + 8 * rig.per_input_byte) * static_cast<long>(top.board.executions());
  CHECK(top.board.executions() == queries.size() * 256 * 5);
  CHECK(to_seconds(busy) / to_seconds(top.clock.now() - start) > 0.9);
}

TEST_CASE("a crash is blamed on its candidate, and its sequence is made as short as it can be") {
  BenchTop top({}, simulated_bootloader());
  const auto block = [](unsigned number) { return hex("32") + one_byte(number) + "payload."; };
  const Input uptime = hex("01"), erase = hex("43 20");
  Setup counted{sync_up, erase, hex("31 00 10"), block(1), hex("3f"), uptime, hex("31 00 40")};
  for (unsigned number = 1; number < 12; ++number) counted.push_back(block(number));
  const auto answers = top.run(
      {sweep_of({sync_up}, hex("43")),
       sweep_of({uptime, sync_up, get_token, erase, get_token, uptime, unlock, erase}, hex("12"), "x"),
       one_case(counted, uptime)});
  CHECK(count_of_outcome(answers[0], Outcome::complete) == 48);
  CHECK(count_of_outcome(answers[1], Outcome::crash) == 1);
  CHECK(answers[1].results[8].outcome == Outcome::crash);

  const auto found = top.confirmed();
  REQUIRE(found.size() == 2);
  CHECK(found[0].reproducer.messages() == Sequence{sync_up, get_token, unlock, hex("12 08 41")});
  CHECK(found[1].reproducer.messages().size() == 7);
}

TEST_CASE("a stateful shim with no reset hook is refused, with the remedy") {
  SimulatedTarget target = Recorder::target();
  target.reset = nullptr;
  CHECK_THROWS_WITH(BenchTop({}, target), Catch::Contains("feeler_reset"));
}

}  // namespace feeler::test
