#include "host/triage/skip_rules.hpp"

#include "base/random.hpp"
#include "tests/rigs/bench_top.hpp"
#include "tests/rigs/scripted_port.hpp"
#include "tests/support/catch.hpp"

namespace feeler::test {
namespace {

TEST_CASE("a rule grows to what its hits share, and spares the inputs that were harmless") {
  SkipRules rules;
  for (const char* input : {"NAME bob\n", "READ 0123456789\n", "\2"}) rules.learn_harmless({{}, input}, true);
  rules.learn_hit("name", {{}, "NAME aaaaaaaaa\n"}, 1s);
  CHECK(rules.predict({{}, "NAME bbbbbbbbb\n"}) == nullptr);
  rules.learn_hit("name", {{}, "NAME xyzxyzxyzxyz\n"}, 1s);
  CHECK(rules.predict({{}, "NAME bbbbbbbbb\n"}) != nullptr);
  CHECK(rules.predict({{}, "NAME bob\n"}) == nullptr);
  CHECK(rules.predict({{"OPEN\n"}, "NAME bbbbbbbbb\n"}) == nullptr);

  rules.learn_hit("first", {{}, Bytes(1, '\0')}, 1s);
  rules.learn_hit("first", {{}, "\1"}, 1s);
  CHECK(rules.predict({{}, "\3"}) == nullptr);
}

TEST_CASE("a crash that no pattern foresees takes only a share of the time") {
  // Whether a byte is an item's header depends on all that comes before it.
  const auto parser = [](SimulatedBoard& board, ByteView input) {
    std::size_t at = 0;
    for (; at < input.size(); at += 1 + byte_at(input, at) % 3) {
      if (byte_at(input, at) >> 5U == 5) board.crash(0x100);
    }
    return at == input.size() ? feeler_complete() : feeler_incomplete();
  };
  BenchTop top({.per_execution = 1ms, .boot_time = 200ms}, target_of(parser), {.avoid = true});
  Random random(1);
  const auto time_in_resets = [&](Duration time) {
    const std::uint64_t before = top.board.boots();
    for (const Time end = top.clock.now() + time; top.clock.now() < end;) {
      Query query;
      while (query.candidates.size() < 64) query.candidates.push_back(random_bytes(4, random.next()));
      top.run({query});
    }
    return (top.board.boots() - before) * 200ms;
  };
  time_in_resets(30s);  // which includes the first examination
  CHECK(time_in_resets(1min) < 15s);
  CHECK(top.confirmed().size() == 1);
  CHECK(top.board.executions() > 10'000);
}

TEST_CASE("a few hits that have taken long give a broad rule, which keeps to the bytes that they share") {
  const Duration cost = GENERATE(100ms, 5s);
  SkipRules rules;
  for (const char* input : {"set a=1;", "get b;", "ramp 9..1:0;"}) rules.learn_harmless({{}, input}, false);
  for (const char* input : {"ramp 1..2:0;", "del a;ramp -5..33:0;", "ramp 7..88:00;get c;"})
    rules.learn_hit("hang", {{}, input}, cost);
  rules.broaden("hang", {});
  const auto rule = std::ranges::find_if(rules.all(), &SkipRule::is_broad);
  REQUIRE((rule != rules.all().end()) == (cost == 5s));
  if (rule == rules.all().end()) return;
  CHECK(rule->covers({{}, "set b=2;ramp 4..600:-0;"}));
  CHECK_FALSE(rule->covers({{}, "set a=10/0;get a[30];"}));
}

TEST_CASE("a rule that turns out too wide gives back those that it replaced") {
  SkipRules rules;
  for (const char* input : {"SET a1", "SET a2", "SET b3"}) rules.learn_hit("set", {{}, input}, 1s);
  REQUIRE(rules.predict({{}, "SET c4"}) != nullptr);
  rules.learn_harmless({{}, "SET c4"}, true);
  CHECK(rules.predict({{}, "SET c5"}) == nullptr);
  CHECK(rules.predict({{}, "SET a5"}) != nullptr);
}

TEST_CASE("slow inputs outvote one that hid in a batch, but not one that was timed alone") {
  const bool was_timed = GENERATE(true, false);
  SkipRules rules;
  rules.learn_harmless({{}, "Wm"}, was_timed);
  for (const char* input : {"Wa", "Wb", "Wc"})
    rules.learn_hit(std::string(SkipRule::slow), {{}, input}, 15ms);
  CHECK((rules.predict({{}, "Wz"}) == nullptr) == was_timed);
}

}  // namespace
}  // namespace feeler::test
