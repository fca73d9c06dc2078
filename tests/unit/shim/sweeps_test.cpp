// The host's dialect against the real shim.
#include <rapidcheck.h>

#include <algorithm>

#include "host/search/alphabet.hpp"
#include "tests/rigs/bench_top.hpp"
#include "tests/support/catch.hpp"

using namespace feeler;
using test::BenchTop;

namespace {

/// Every byte decides every part of the verdict, so a result for any other input shows.
feeler_verdict verdict_for(ByteView input) {
  const std::uint64_t hash = stable_hash(input);
  // Neighbours often agree, as they do in a parser, so that results form runs.
  if (!input.empty() && byte_at(input, input.size() - 1) >= 0xa0) return feeler_incomplete();
  feeler_verdict verdict = feeler_verdict_of(hash & 3);
  if (verdict.kind == FEELER_INCORRECT && (hash & 4) != 0) verdict = feeler_incorrect_at(hash >> 8 & 0xffff);
  return (hash & 8) != 0 ? feeler_with_detail(verdict, static_cast<std::uint16_t>(hash >> 24)) : verdict;
}

Result result_for(ByteView input, Wants wants) {
  const feeler_verdict verdict = verdict_for(input);
  Result result{
      std::array{Outcome::incorrect, Outcome::incomplete, Outcome::complete, Outcome::blocked}[verdict.kind]};
  if (wants.offset && (verdict.flags & FEELER_HAS_OFFSET) != 0) result.offset = verdict.offset;
  if (wants.detail && (verdict.flags & FEELER_HAS_DETAIL) != 0) result.detail = verdict.detail;
  return result;
}

Bytes random_bytes(Random& random, std::size_t most) {
  Bytes bytes(random.below(most + 1), '\0');
  for (char& byte : bytes) byte = static_cast<char>(random.chance(0.1) ? 0xc0 : random.next());
  return bytes;
}

/// Queries of every shape, which often share a start with the one before.
std::vector<Query> random_queries(Random& random, std::size_t count) {
  std::vector<Query> queries(count);
  Input last;
  for (Query& query : queries) {
    query.prefix =
        last.substr(0, random.below(last.size() + 1)) + random_bytes(random, random.chance(0.2) ? 150 : 4);
    if (random.chance(0.4)) query.tail = random_bytes(random, 40);
    if (random.chance(0.2)) query.tail = last.substr(random.below(last.size() + 1));
    query.wants = {random.chance(0.5), random.chance(0.5)};
    const std::size_t shape = random.below(4);
    if (shape == 0) query.candidates = all_bytes();
    for (std::size_t n = shape == 0 ? 0 : 1 + random.below(shape == 1 ? 90 : 12); n > 0; --n) {
      query.candidates.push_back(shape == 1 ? one_byte(random.below(256))
                                            : random_bytes(random, shape == 2 ? 5 : 70));
    }
    last = (query.prefix + query.tail).substr(0, 120);
  }
  return queries;
}

enum class Trouble { none, overwriting, noisy_line };

void check_sweeps_equal_singles(Trouble trouble) {
  const auto property = [&] {
    Random random(*rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>())));
    Rig rig{.in_flight = static_cast<std::uint8_t>(random.chance(0.5) ? 1 : 4), .record = random.chance(0.5)};
    const SimulatedTarget target{[&](SimulatedBoard& board, const std::uint8_t* data, std::size_t size) {
      const feeler_verdict verdict = verdict_for(view_of(data, size));
      if (trouble != Trouble::none) std::fill_n(const_cast<std::uint8_t*>(data), size, 0xEE);
      if (trouble == Trouble::noisy_line && random.chance(0.01)) board.print("log: parser was here\r\n");
      return verdict;
    }};
    BenchTop top(rig, target);
    if (trouble == Trouble::noisy_line) {
      LineModel& line = top.board.line();
      line.flip = line.drop = line.repeat = 0.002;
    }

    for (const Answer& answer : top.run(random_queries(random, 10))) {
      const Query& query = answer.query;
      const std::size_t sample = random.below(query.candidates.size());
      const Answer single = top.runner.ask(Query::single(query.input(sample), query.wants));
      RC_ASSERT(single.results[0] == answer.results[sample]);
      for (std::size_t i = 0; i < query.candidates.size(); ++i) {
        const bool fits = query.input_size(i) <= rig.max_input;
        RC_ASSERT(answer.results[i] ==
                  (fits ? result_for(query.input(i), query.wants) : Result{Outcome::too_long}));
      }
    }
    RC_ASSERT(top.known.all().empty());
    RC_ASSERT(top.board.boots() == 1U);
    if (trouble != Trouble::noisy_line) RC_ASSERT(top.device.stats().link.faults.empty());
  };
  CHECK(rc::check(property));
}

double rate_of(BenchTop& top) {
  const Time start = top.clock.now();
  top.run(std::vector<Query>(400, {.prefix = "0123456789abcdef", .candidates = all_bytes()}));
  return 400 * 256 / to_seconds(top.clock.now() - start);
}

const SimulatedTarget digits = test::target_of([](SimulatedBoard&, ByteView input) {
  return input.empty() || std::isalnum(byte_at(input, input.size() - 1)) != 0 ? feeler_incomplete()
                                                                              : feeler_incorrect();
});

}  // namespace

TEST_CASE("a sweep equals the same candidates run singly") { check_sweeps_equal_singles(Trouble::none); }

TEST_CASE("a sweep equals singles when the target overwrites its input") {
  check_sweeps_equal_singles(Trouble::overwriting);
}

TEST_CASE("a sweep equals singles with dropped, repeated and damaged bytes and log text on the line") {
  check_sweeps_equal_singles(Trouble::noisy_line);
}

TEST_CASE("on a clean line every candidate runs once, in order") {
  for (const bool sweeps : {true, false}) {
    Sequence ran;
    BenchTop top({.sweeps = sweeps}, test::target_of([&](SimulatedBoard&, ByteView input) {
                   ran.emplace_back(input);
                   return verdict_for(input);
                 }));
    Random random(3);
    const std::vector<Query> queries = random_queries(random, 40);
    top.run(queries);
    Sequence expected = inputs_of(queries);
    std::erase_if(expected, [](const Input& input) { return input.size() > 256; });
    CHECK(ran == expected);
  }
}

TEST_CASE("damage on the line is counted, and what the device prints is kept as its log") {
  BenchTop top({}, digits);
  top.board.print("sensor 3 ready\n");
  top.board.line().flip = 0.01;
  rate_of(top);
  CHECK_THAT(top.device.log(), test::contains("ready"));
  CHECK(top.device.stats().link.faults.at("damaged frames") > 0);
  CHECK(top.device.stats().link.faults.at("repeated requests") > 0);
  CHECK(top.device.stats().resets == 0);
}

TEST_CASE("a slow device is waited for, and is never taken for a hung one") {
  BenchTop top({.per_execution = 700ms}, digits);
  const auto answers = top.run({{.prefix = "a", .candidates = printable_bytes()}});
  CHECK(answers[0].results[30].outcome == Outcome::incomplete);
  CHECK(top.board.executions() == 100);
  CHECK(top.board.boots() == 1);
}

TEST_CASE("the cycle counter and the reset hook surround each candidate") {
  static std::uint32_t counter = 0xfffffff0;
  static int state = 0;
  SimulatedTarget target = test::target_of([](SimulatedBoard&, ByteView input) {
    counter += 1000 * static_cast<std::uint32_t>(input.size());
    return ++state == 1 ? feeler_complete() : feeler_blocked();
  });
  target.cycles = [] { return counter; };
  target.reset = [] { state = 0; };
  BenchTop top({}, target);
  const auto results = top.runner.ask({.candidates = {"a", "bcd"}, .wants = {.cycles = true}}).results;
  CHECK(results == std::vector<Result>{{.outcome = Outcome::complete, .cycles = 1000},
                                       {.outcome = Outcome::complete, .cycles = 3000}});
}

TEST_CASE("fix_up changes the copy unless the query is raw, and the host can fetch its result") {
  SimulatedTarget target = test::target_of([](SimulatedBoard&, ByteView input) {
    return input.ends_with('!') ? feeler_complete() : feeler_incorrect();
  });
  target.fix_up = [](std::uint8_t* data, std::size_t size, std::size_t) {
    data[size] = '!';
    return size + 1;
  };
  BenchTop top({}, target);
  CHECK(top.runner.ask(Query::single("hi")).results[0].outcome == Outcome::complete);
  CHECK(top.runner.ask(steps_of({{}, "hi"})[0]).results[0].outcome == Outcome::incorrect);
  Input fixed(200, '\xc0');
  CHECK_FALSE(top.device.fix_up(fixed));
  CHECK(fixed == Bytes(200, '\xc0') + "!");
  CHECK(top.board.executions() == 2);
}
