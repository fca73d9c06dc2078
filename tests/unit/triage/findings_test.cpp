// Finding, blaming, minimising and grouping faults, on a simulated board with the real shim.
#include <utility>

#include "host/search/alphabet.hpp"
#include "tests/rigs/bench_top.hpp"
#include "tests/support/catch.hpp"

using namespace feeler;
using test::BenchTop;
using test::target_of;

namespace {

bool has(ByteView input, ByteView part) { return input.find(part) != ByteView::npos; }

Query sweep(const Input& prefix, const Bytes& tail = "") {
  return {.prefix = prefix, .candidates = all_bytes(), .tail = tail};
}

/// Harmless sweeps with these among them.
std::vector<Query> buried(const std::vector<Query>& queries, std::size_t gap = 5) {
  std::vector<Query> all;
  for (const Query& query : queries) {
    all.insert(all.end(), gap, sweep("calm"));
    all.push_back(query);
  }
  all.insert(all.end(), 5, sweep("calm"));
  return all;
}

/// The inputs with this outcome. Every other one must have its verdict.
Sequence inputs_with(const std::vector<Answer>& answers, Outcome outcome) {
  Sequence inputs;
  std::size_t without_verdict = 0;
  for (const Answer& answer : answers) {
    for (std::size_t i = 0; i < answer.results.size(); ++i) {
      if (answer.results[i].outcome == outcome) {
        inputs.push_back(answer.query.input(i));
      } else if (!is_verdict(answer.results[i].outcome)) {
        ++without_verdict;
      }
    }
  }
  CHECK(without_verdict == 0);
  return inputs;
}

const SimulatedTarget buggy = target_of([](SimulatedBoard& board, ByteView input) {
  if (has(input, "BOOM")) board.crash(0x1234);
  if (has(input, "ZAP")) board.crash(0x5678);
  if (has(input, "SPIN")) board.hang();
  return feeler_incomplete();
});

Finding only_finding(const BenchTop& top) {
  REQUIRE(top.confirmed().size() == 1);
  return top.confirmed()[0];
}

}  // namespace

TEST_CASE("a crash in the middle of a sweep is blamed on its candidate, confirmed and minimised") {
  const bool record = GENERATE(true, false);
  const bool resettable = GENERATE(true, false);
  const int in_flight = GENERATE(1, 4);
  BenchTop top(
      {.in_flight = static_cast<std::uint8_t>(in_flight), .record = record, .resettable = resettable}, buggy);
  CHECK(inputs_with(top.run(buried({sweep("xyzBO", "Mabc")})), Outcome::crash) == Sequence{"xyzBOOMabc"});
  const Finding finding = only_finding(top);
  CHECK(finding.reproducer.inputs == Sequence{"BOOM"});
  CHECK(finding.original == Sequence{"xyzBOOMabc"});
  CHECK(finding.fault.pc == (record ? std::optional<std::uint32_t>(0x1234) : std::nullopt));
  CHECK((finding.reproduced == 3 && finding.attempts == 3));
}

TEST_CASE("a hang is found through a reset") {
  BenchTop top({.record = GENERATE(true, false)}, buggy);
  CHECK(inputs_with(top.run(buried({sweep("..SPI")})), Outcome::hang) == Sequence{"..SPIN"});
  CHECK(only_finding(top).reproducer.inputs == Sequence{"SPIN"});
}

TEST_CASE("a board with only a watchdog is waited for") {
  BenchTop top({.resettable = false, .watchdog = 4s}, buggy);
  CHECK(inputs_with(top.run(buried({sweep("..SPI")})), Outcome::hang) == Sequence{"..SPIN"});
  CHECK(only_finding(top).reproducer.inputs == Sequence{"SPIN"});
}

TEST_CASE("a board that cannot come back is an error, and its last input is kept unconfirmed") {
  BenchTop top({.resettable = false}, buggy);
  CHECK_THROWS_WITH(top.run({Query::single("SPIN")}), test::contains("no way to reset"));
  REQUIRE(top.known.all().size() == 1);
  CHECK_FALSE(top.known.all()[0].confirmed);
  CHECK(top.known.all()[0].reproducer.inputs == Sequence{"SPIN"});
  CHECK(top.runner.abandon().size() == 1);
}

TEST_CASE("duplicates are grouped by address, or with none by behaviour") {
  BenchTop top({.record = GENERATE(true, false)}, buggy);
  const auto answers = top.run(buried({sweep("1BOO"), sweep("ZA"), sweep("22B", "OM22"), sweep("q", "AP")}));
  CHECK(inputs_with(answers, Outcome::crash).size() == 4);
  const auto findings = top.confirmed();
  REQUIRE(findings.size() == 2);
  CHECK((findings[0].hits == 2 && findings[1].hits == 2));
}

TEST_CASE("a silent hang is one finding, whatever numbers and other statements come with it") {
  // Statements are "nop xy;", and "up AB;", which hangs if the digit A is below the digit B.
  BenchTop top({}, target_of([](SimulatedBoard& board, ByteView input) {
                 bool hangs = false;
                 while (!input.empty()) {
                   const bool is_up = input.size() >= 6 && input.starts_with("up ") &&
                                      input.find_first_not_of("0123456789", 3) == 5 && input[5] == ';';
                   if (!is_up && !input.starts_with("nop xy;")) return feeler_incorrect();
                   hangs = hangs || (is_up && input[3] < input[4]);
                   input.remove_prefix(is_up ? 6 : 7);
                 }
                 if (hangs) board.hang();
                 return feeler_complete();
               }));
  top.run({Query::single("up 13;"), Query::single("up 49;"), Query::single("nop xy;up 25;"),
           Query::single("up 17;nop xy;")});
  CHECK(only_finding(top).reproducer.inputs == Sequence{"up 12;"});
  CHECK(only_finding(top).hits == 4);
}

TEST_CASE("two silent hangs stay two findings where a digit selects the command") {
  BenchTop top({}, target_of([](SimulatedBoard& board, ByteView input) {
                 if (input == "test 3" || input == "test 6") board.hang();
                 return feeler_incomplete();
               }));
  top.run({Query::single("test 3"), Query::single("test 6")});
  CHECK(top.confirmed().size() == 2);
}

TEST_CASE("an answer says how long its own faults have cost the board") {
  BenchTop top({}, buggy);
  const auto answers = top.run({sweep("calm"), sweep("BOO"), sweep("SPI"), sweep("calm")});
  REQUIRE(answers.size() == 4);
  CHECK((answers[0].fault_time == 0s && answers[3].fault_time == 0s));
  CHECK(answers[1].fault_time > 0s);
  CHECK(answers[2].fault_time > answers[1].fault_time);
}

TEST_CASE("jumps to addresses that the input chose are one finding") {
  BenchTop top({}, target_of([](SimulatedBoard& board, ByteView input) {
                 if (input.size() < 9 || input[0] != 'S') return feeler_incomplete();
                 std::uint32_t address = 0;
                 for (std::size_t i = 9; i-- > 5;) address = address << 8 | byte_at(input, i);
                 board.crash(address & ~1U);
               }));
  top.run({Query::single("Sabcdefghij"), Query::single("S01234567890123"), Query::single("SZYXWVUTS")});
  CHECK(only_finding(top).reproducer.inputs == Sequence{"SAAAAAAAA"});
}

TEST_CASE("a write past the input trips the canary") {
  BenchTop top({.record = GENERATE(true, false)},
               {[](SimulatedBoard&, const std::uint8_t* data, std::size_t size) {
                 if (size > 1 && data[size - 1] == '"') const_cast<std::uint8_t*>(data)[size] = 0;
                 return feeler_incomplete();
               }});
  CHECK(inputs_with(top.run({sweep("abc")}), Outcome::crash) == Sequence{"abc\""});
  CHECK(only_finding(top).fault.cause == Fault::Cause::canary);
}

TEST_CASE("a fault that takes two inputs is minimised to those two") {
  const bool resettable = GENERATE(true, false);
  // The longer gap is more than the recent history holds.
  const std::size_t gap = GENERATE(20, 400);
  bool armed = false;
  const auto parser = [&](SimulatedBoard& board, ByteView input) {
    if (armed && has(input, "FIRE")) board.crash(0x42);
    armed |= has(input, "ARM");
    return has(input, "ARM") ? feeler_complete() : feeler_incomplete();
  };
  BenchTop top({.resettable = resettable}, target_of(parser, [&] { armed = false; }));
  const auto answers = top.run(buried({sweep("--AR"), sweep("FIR", "!!")}, gap));
  CHECK(inputs_with(answers, Outcome::crash) == Sequence{"FIRE!!"});
  CHECK(only_finding(top).reproducer.inputs == Sequence{"ARM", "FIRE"});
}

TEST_CASE("a device that dies late has the earlier input blamed, not the one that was running") {
  BenchTop top({.record = GENERATE(true, false)}, target_of([](SimulatedBoard& board, ByteView input) {
                 if (has(input, "SLOW")) board.crash_after(30ms, 0x77);
                 return feeler_incomplete();
               }));
  const Sequence blamed = inputs_with(top.run(buried({sweep("a SL", "W death")})), Outcome::crash);
  CHECK(blamed.size() <= 1);
  CHECK(top.culprits == Sequence{"a SLOW death"});
  CHECK(only_finding(top).reproducer.inputs == Sequence{"SLOW"});

  top.run({Query::single("SLOW, and the last")});
  CHECK(top.culprits.back() == "SLOW, and the last");
}

TEST_CASE("a fault that comes only sometimes says how often") {
  int hits = 0;
  BenchTop top({}, target_of([&](SimulatedBoard& board, ByteView input) {
                 if (input == "?" && hits++ % 2 == 0) board.crash(0x99);
                 return feeler_incomplete();
               }));
  top.run({sweep("")});
  const Finding finding = only_finding(top);
  CHECK(finding.reproducer.inputs == Sequence{"?"});
  CHECK((finding.reproduced >= 1 && finding.reproduced < finding.attempts));
}

TEST_CASE("an input that crashes the board every time is confirmed, even if never at the same address") {
  std::uint32_t address = 0x1000;
  BenchTop top({}, target_of([&](SimulatedBoard& board, ByteView input) {
                 if (input == "?") board.crash(address += 0x100);
                 return feeler_incomplete();
               }));
  CHECK(inputs_with(top.run({sweep(""), sweep("")}), Outcome::crash) == Sequence{"?", "?"});
  CHECK(only_finding(top).reproduced == only_finding(top).attempts);
  CHECK(only_finding(top).hits == 2);
}

TEST_CASE("a board that faults at a new address now and then, whatever the input, gives no finding") {
  std::uint32_t address = 0x1000;
  Random random(GENERATE(1, 2, 3));
  BenchTop top({}, target_of([&](SimulatedBoard& board, ByteView) {
                 if (random.chance(0.2)) board.crash(address += 0x100);
                 return feeler_incomplete();
               }));
  for (char input = 'a'; input <= 'z'; ++input) top.run({Query::single(Input(1, input))});
  CHECK_FALSE(top.known.all().empty());
  CHECK(top.confirmed().empty());
}

TEST_CASE("a fault that never repeats is kept, but not as a finding") {
  bool done = false;
  BenchTop top({}, target_of([&](SimulatedBoard& board, ByteView input) {
                 if (input == "calm!" && !std::exchange(done, true)) board.crash(0x99);
                 return feeler_incomplete();
               }));
  CHECK(inputs_with(top.run(buried({})), Outcome::crash).empty());
  REQUIRE(top.known.all().size() == 1);
  CHECK_FALSE(top.known.all()[0].confirmed);
  CHECK(top.known.all()[0].reproducer.inputs == Sequence{"calm!"});
}

TEST_CASE("a very slow input is a hang, even on a board that is never reset") {
  BenchTop top({.resettable = false}, target_of([](SimulatedBoard& board, ByteView input) {
                 if (has(input, "zz")) board.spend(6s);
                 return feeler_incomplete();
               }));
  CHECK(inputs_with(top.run(buried({sweep("az")})), Outcome::hang) == Sequence{"azz"});
  CHECK(only_finding(top).reproducer.inputs == Sequence{"zz"});
}

TEST_CASE("a board that reboots by itself gives no finding") {
  BenchTop top({}, buggy);
  const Task unfed_watchdog = top.clock.spawn([&] {
    for (std::uint64_t boots = 0;;) {
      boots = top.board.boots();
      for (int tick = 0; tick < 100 && top.board.boots() == boots; ++tick) top.clock.sleep_for(10ms);
      if (top.board.boots() == boots) top.board.reboot();
    }
  });
  CHECK(inputs_with(top.run(buried({sweep("a")}, 500)), Outcome::crash).empty());
  CHECK(top.known.all().empty());
  CHECK(top.runner.unexplained() > 0);
}

TEST_CASE("a finding holds the bytes that the target got, with their checksum set") {
  SimulatedTarget target = target_of([](SimulatedBoard& board, ByteView input) {
    if (input.size() < 2 || byte_at(input, 0) != input.size()) return feeler_incorrect();
    if (has(input.substr(1), "X")) board.crash(1);
    return feeler_complete();
  });
  target.fix_up = [](std::uint8_t* data, std::size_t size, std::size_t) {
    if (size > 0) data[0] = static_cast<std::uint8_t>(size);
    return size;
  };
  BenchTop top({}, target);
  top.run({sweep("?abcdef", "ghi")});
  CHECK(only_finding(top).reproducer.inputs == Sequence{"\x02X"});
}

TEST_CASE("a known fault is not hit again and again, and does not hide its neighbour") {
  std::size_t overruns = 0;
  const auto parser = [&](SimulatedBoard& board, ByteView input) {
    if (input.starts_with("SET ") && input.size() > 12) ++overruns, board.crash(0x100);
    if (input == "SET 7") board.crash(0x200);
    return feeler_incomplete();
  };
  BenchTop top({}, target_of(parser), {.avoid = true});
  Random random(1);
  std::vector<Query> queries;
  for (int i = 0; i < 600; ++i) {
    Input prefix = random.chance(0.5) ? "SET " : "GET ";
    for (std::size_t n = random.below(16); n > 0; --n) prefix += static_cast<char>('a' + random.below(26));
    queries.push_back(sweep(prefix));
  }
  std::size_t avoided = 0;
  std::size_t wrongly = 0;
  for (const Answer& answer : top.run(queries)) {
    for (std::size_t i = 0; i < answer.results.size(); ++i) {
      if (answer.results[i].outcome != Outcome::avoided) continue;
      const Input input = answer.query.input(i);
      ++((input.starts_with("SET ") && input.size() > 12) || input == "SET 7" ? avoided : wrongly);
    }
  }
  CHECK(top.confirmed().size() == 2);
  CHECK(avoided > 30'000);
  CHECK(overruns < 80);
  CHECK(wrongly < avoided / 10);
}

TEST_CASE("minimising does not turn a fault with no address into another one") {
  BenchTop top({.record = false}, target_of([](SimulatedBoard& board, ByteView input) {
                 if (input.starts_with("A") || input == "\xd1\x01\xa9") board.crash(1);
                 return feeler_incomplete();
               }));
  top.run({Query::single("A"), Query::single("\xd1\x01\xa9")});
  REQUIRE(top.confirmed().size() == 2);
  CHECK(top.confirmed()[1].reproducer.inputs == Sequence{"\xd1\x01\xa9"});
}

TEST_CASE("minimising keeps the declared length and checksum right, unless the fault needs a wrong length") {
  const Framing declared{.checksum = Checksum{}, .length = LengthField{}}, unmeasured{.checksum = Checksum{}};
  const bool needs_right_length = GENERATE(true, false);
  SimulatedClock clock;
  SimulatedBoard board(clock, {}, target_of([&](SimulatedBoard& self, ByteView input) {
                         const auto body = declared.unwrap(input);
                         if (!body || body->empty()) return feeler_incorrect();
                         const bool fits =
                             needs_right_length ? declared.wrap(*body) == input : input[0] == 'z';
                         if (fits && has(*body, "X")) self.crash(1);
                         return feeler_complete();
                       }));
  DeviceConfig config = board.device_config();
  config.framing = declared;
  Device device(clock, config);
  device.connect();
  const Framing& framing = needs_right_length ? declared : unmeasured;
  Investigation investigation(device, {}, {});
  REQUIRE(investigation.adopt({Query::single(framing.wrap("zabcdXefgh"))}));
  investigation.minimise();
  CHECK(investigation.finding().reproducer.input() == framing.wrap("zX"));
}

TEST_CASE("sweeps that each exhaust a known leak still come to an end") {
  unsigned leaked = 0;
  const auto parser = [&](SimulatedBoard& board, ByteView input) {
    // The leak is mended in the end, so that a failure is not an endless test.
    if (input.starts_with("L") && ++leaked >= 100 && board.boots() < 1000) board.crash(0x44);
    return input.starts_with("L") ? feeler_complete() : feeler_incorrect();
  };
  BenchTop top({.record = GENERATE(true, false), .resettable = GENERATE(true, false)},
               target_of(parser, [&] { leaked = 0; }), {.avoid = true});
  top.run(buried({sweep("La"), sweep("Lb"), sweep("Lc")}, 1));
  CHECK(only_finding(top).is_leak());
  CHECK(top.board.boots() < 500);
}

TEST_CASE("a slow input that trips the watchdog only when triage repeats it is no leak") {
  const Clock* clock = nullptr;
  BenchTop top({.record = false}, target_of([&](SimulatedBoard& board, ByteView input) {
                 if (input == "W") board.spend(20ms);
                 if (board.now() - clock->now() > 30ms) board.crash(1, FEELER_FAULT_WATCHDOG);
                 return input == "W" ? feeler_complete() : feeler_incorrect();
               }));
  clock = &top.clock;
  // Reboots from outside, after as many inputs each time, look like a leak.
  for (int round = 0; round < 3; ++round) {
    top.device.reset();
    top.run({Query::single("W"), sweep("calm"), sweep("calm"), sweep("calm")});
    top.board.reboot();
    top.run({Query::single("calm")});
  }
  CHECK(top.known.all().empty());
  CHECK(top.runner.unexplained() == 3);
}

TEST_CASE("a batch that is only just too long for the watchdog is made smaller, and is no finding") {
  // A poll of 16 inputs always trips it. Triage cuts the batch short there, and then it may not.
  const double chance_in_trial = GENERATE(0.5, 0.1, 0.0);
  Random random(1);
  bool is_in_triage = false;
  const Clock* clock = nullptr;
  BenchTop top({.per_execution = 100us, .per_input_byte = 0us},
               target_of([&](SimulatedBoard& board, ByteView) {
                 if (board.now() - clock->now() > 1500us && (!is_in_triage || random.chance(chance_in_trial)))
                   board.crash(1, FEELER_FAULT_WATCHDOG);
                 return feeler_incomplete();
               }),
               {.on_activity = [&](std::string_view activity) { is_in_triage = !activity.empty(); }});
  clock = &top.clock;
  CHECK(inputs_with(top.run(buried({})), Outcome::hang).empty());
  CHECK(top.known.all().empty());
  CHECK(top.device.stats().link.faults.contains("batches that were too slow"));
}

TEST_CASE("a reboot that comes one time in five is confirmed, but not one as rare as trouble from outside") {
  const unsigned period = GENERATE(5U, 24U);
  unsigned runs = 0;
  BenchTop top({.record = false}, target_of([&](SimulatedBoard& board, ByteView input) {
                 if (input == "Q" && (++runs <= 3 || runs % period == 0)) board.crash(1);
                 return feeler_incomplete();
               }));
  top.run({Query::single("Q")});
  CHECK(top.confirmed().size() == (period == 5 ? 1 : 0));
}
