// Cycle counts that jitter: how the guided search mends and averages them, and when it does without them.
#include "host/search/guided/faint_counts.hpp"
#include "host/search/guided/fork.hpp"
#include "host/search/guided/review.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/guided/driving.hpp"

namespace feeler::driving {
namespace {

using guided::Job;
using guided::Readings;

/// The state of a search whose counter has been found to jitter by 1% either way.
struct Jittery {
  explicit Jittery(SearchOptions with = options(all_bytes()))
      : exchange(with.device), common(with_counter(std::move(with)), exchange) {
    for (std::uint32_t pair = 0; pair < 512; ++pair) {
      const auto count = [&] { return 594 + pair % 3 * 50 + static_cast<std::uint32_t>(random.below(13)); };
      common.prober.counter.add(4, count(), count());
    }
    REQUIRE(common.prober.counter.quality() == CounterQuality::jittery);
  }

  static SearchOptions with_counter(SearchOptions with) {
    with.device.cycles = true;
    return with;
  }

  /// Runs the job to its end, and gives the inputs that it sent.
  Sequence run(Job<> job, const Subject& subject) {
    Sequence sent;
    exchange.start(0, std::move(job));
    while (auto query = exchange.next()) {
      Answer answer{.query = std::move(*query)};
      for (std::size_t i = 0; i < answer.query.candidates.size(); ++i)
        answer.results.push_back(subject(sent.emplace_back(answer.query.input(i))));
      exchange.take(answer);
    }
    return sent;
  }

  Random random{1};
  guided::Exchange exchange;
  guided::Common common;
};

TEST_CASE("counts that the device has smoothed fork only where they differ by more than the jitter") {
  CounterGauge counter;
  Random random(1);
  const auto count = [&] { return static_cast<std::uint32_t>(594 + random.below(13)); };
  for (int pair = 0; pair < 256; ++pair) counter.add(4, count(), count());
  // Each run of equal counts repeats its first.
  Readings readings;
  for (const std::uint32_t first : {594, 606, 597, 603, 606, 594, 597, 603})
    readings.insert(readings.end(), 32, {.cycles = first});
  CHECK(guided::group_alike(counter, readings).size() == 1);
  readings['x'].cycles = 640;
  const guided::Fork fork = guided::group_alike(counter, readings);
  REQUIRE(fork.size() == 2);
  CHECK(fork[1].symbols == std::vector<guided::Symbol>{'x'});
}

TEST_CASE("a byte that is slower by no more than the jitter shows in the mean of several runs") {
  const std::uint32_t extra = GENERATE(0, 1);
  SearchOptions with = options(all_bytes());
  with.device.cycles = true;
  guided::Exchange exchange(with.device);
  guided::Prober prober(with, exchange);
  std::optional<std::vector<std::size_t>> slower;
  const auto job = [&]() -> Job<> {
    const Query sweep{.candidates = with.alphabet, .wants = {.cycles = true}};
    const Readings readings = co_await prober.run(0, sweep);
    slower = co_await faintly_slower(prober, 0, sweep, readings, readings['a'].mark);
  };
  exchange.start(0, job());
  Random random(1);
  while (auto query = exchange.next()) {
    Answer answer{.query = std::move(*query)};
    for (const Bytes& byte : answer.query.candidates) {
      // Most bytes are refused early. Of the others, one count in six is a cycle longer by chance.
      const std::uint32_t cycles = 60 + (byte == "K" ? extra : random.below(6) == 0);
      answer.results.push_back(guided::is_text(byte[0])
                                   ? Result{.outcome = Outcome::incomplete, .cycles = cycles}
                                   : Result{.outcome = Outcome::incorrect, .cycles = 9});
    }
    exchange.take(answer);
  }
  CHECK(slower == std::vector<std::size_t>(extra, 'K'));
}

TEST_CASE("an input that is skipped when it is run again does not pass for a count of zero") {
  Jittery search;
  guided::Prober& prober = search.common.prober;
  const Query sweep{.candidates = {"a", "b", "c", "d", "e"}, .wants = {.cycles = true}};
  Readings readings;
  std::vector<double> means;
  const auto job = [&]() -> Job<> {
    readings = co_await prober.run(0, sweep);
    co_await mend_counts(prober, 0, sweep, readings);
    const std::vector<std::size_t> slow{2};
    means = co_await mean_counts(prober, 0, sweep, slow, 4);
  };
  unsigned runs = 0;
  search.run(job(), [&](ByteView input) -> Result {
    if (input == "c" && ++runs % 2 == 0) return {Outcome::avoided};
    return {.outcome = Outcome::incomplete, .cycles = input == "c" ? 900 : 600};
  });
  CHECK(readings[2].cycles == 900);
  CHECK(means == std::vector{900.0});
}

TEST_CASE("the usual count is that of the inputs which ran") {
  Readings readings(5, {.mark = mark_of(Outcome::avoided)});
  readings[1] = readings[3] = {.mark = mark_of(Outcome::incomplete), .cycles = 70};
  CHECK(guided::median_cycles(readings) == 70);
}

TEST_CASE("a long input is not sent over a slow link again only to confirm its count") {
  SearchOptions with = options(all_bytes());
  const bool is_slow = GENERATE(true, false);
  if (!is_slow) with.device.costs.per_byte = 1us;
  Jittery search(with);
  const Input short_one = "abc", long_one(100, 'x');
  const guided::Member parent;
  Query query{.candidates = {short_one, long_one}, .wants = {.cycles = true}};
  const auto job = [&]() -> Job<> { co_await run_and_review(search.common, parent, query); };
  const Sequence sent = search.run(job(), [](ByteView input) -> Result {
    return {.outcome = Outcome::incomplete, .cycles = 600 + 10 * input.size()};
  });
  CHECK(std::ranges::count(sent, short_one) == 2);
  CHECK(std::ranges::count(sent, long_one) == (is_slow ? 1 : 2));
}

TEST_CASE("without the assist, counts that jitter wait while following states pays, but not for ever") {
  SearchOptions with = options(all_bytes());
  with.device.assist = GENERATE(true, false);
  Jittery search(with);
  guided::Common& common = search.common;
  CHECK(wants_cycles(common));
  common.state_find_rate = 10;
  CHECK(wants_cycles(common) == with.device.assist);
  common.prober.tally.seconds = 300;
  CHECK(wants_cycles(common));
}

}  // namespace
}  // namespace feeler::driving
