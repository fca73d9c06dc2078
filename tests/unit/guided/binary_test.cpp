// The guided search on parsers that judge a frame only when it is whole, with and without a counter.
#include <set>

#include "host/core/counter.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/guided/driving.hpp"

namespace feeler::driving {
namespace {

SearchOptions binary_options(bool has_counter) {
  SearchOptions with = options(all_bytes());
  with.max_len = 300;
  with.device.cycles = has_counter;
  with.device.assist = true;
  return with;
}

bool is_any(const Input& /*input*/) { return true; }

bool is_held_back_by(const Driver& driver, Obstacle::Kind kind) {
  return std::ranges::count(driver.strategy->progress().obstacles, kind, &Obstacle::kind) == 1;
}

/// A type, a length and a payload. Only type 0x21 can be valid, and only if its payload starts with `magic`.
Subject judged_whole(const Bytes& magic) {
  return [magic](ByteView input) -> Result {
    if (input.size() < 2 || input.size() < byte_at(input, 1) + 2U)
      return {.outcome = Outcome::incomplete, .cycles = 10};
    if (input.size() > byte_at(input, 1) + 2U || input[0] != 0x21)
      return {.outcome = Outcome::incorrect, .cycles = 20};
    const auto right = static_cast<std::uint32_t>(common_prefix_size(input.substr(2), magic));
    return {.outcome = right == magic.size() ? Outcome::complete : Outcome::incorrect,
            .cycles = 30 + 4 * right};
  };
}

/// A5, three bytes of data, and the two that `wrap` adds.
Subject checked_by(const std::function<Bytes(const Bytes&)>& wrap) {
  return [wrap](ByteView input) -> Result {
    if (!input.empty() && byte_at(input, 0) != 0xa5) return incorrect_at(0);
    if (input.size() < 6) return {Outcome::incomplete};
    return {input == wrap(Bytes(input.substr(0, 4))) ? Outcome::complete : Outcome::incorrect};
  };
}

CounterQuality quality_of(const std::function<std::uint32_t(std::size_t size, unsigned path)>& count) {
  CounterGauge gauge;
  for (unsigned n = 0; n < 400; ++n) {
    const std::uint32_t first = count(n % 8, n % 5), second = count(n % 8, n % 5);
    gauge.add(n % 8, first, second);
  }
  return gauge.quality();
}

TEST_CASE("a counter is judged exact, jittery, noise or a measure of length") {
  Random random(1);
  const auto below = [&](std::size_t bound) { return static_cast<unsigned>(random.below(bound)); };
  CHECK(quality_of([](std::size_t, unsigned path) { return 1000 + 100 * path; }) == CounterQuality::exact);
  CHECK(quality_of([&](std::size_t, unsigned path) {
          return 1000 + 100 * path + below(20) + (below(20) == 0 ? 1500 : 0);
        }) == CounterQuality::jittery);
  CHECK(quality_of([&](std::size_t, unsigned) { return below(5000); }) == CounterQuality::noise);
  CHECK(quality_of([](std::size_t size, unsigned) { return 50 + 7 * static_cast<unsigned>(size); }) ==
        CounterQuality::length_only);
}

TEST_CASE("a short frame that is judged only when whole is found on verdicts alone") {
  Driver driver(binary_options(false), judged_whole(""));
  CHECK(driver.runs_valid(is_any, 50'000));
  CHECK(is_held_back_by(driver, Obstacle::no_counter));
}

TEST_CASE("a length is tried at its limit, with all of its payload") {
  SearchOptions with = binary_options(false);
  with.device.assist = GENERATE(true, false);
  Driver driver(with, judged_whole(""));
  CHECK(driver.runs_valid([](const Input& input) { return input.size() == 2 + 255; }, 500'000));
}

TEST_CASE("cycle counts lead through a magic value that no verdict shows, despite interrupts") {
  const double interrupt_chance = GENERATE(0.0, 0.05);
  const Subject parser = judged_whole("\xb4\x42\x9c\x17\xe3");
  Random random(2);
  Driver driver(binary_options(true), [&](ByteView input) {
    Result result = parser(input);
    if (random.chance(interrupt_chance)) *result.cycles += 200 + random.below(1800);
    return result;
  });
  CHECK(driver.runs_valid(is_any, 500'000));
  CHECK(!is_held_back_by(driver, Obstacle::useless_counter));
}

TEST_CASE("cycle counts lead through a lexer that skips what it does not know") {
  // It is never incorrect, and the bytes between the two marks make no difference.
  const ByteView start = "\xb5\x62", end = "\x10\x83";
  constexpr std::size_t between = 9;
  SearchOptions with = binary_options(true);
  with.without = {"scan"};
  Driver driver(with, [&](ByteView input) -> Result {
    std::size_t place = 0;
    std::uint32_t cycles = 20;
    for (const char byte : input) {
      const bool is_free = place >= 2 && place < 2 + between;
      const bool fits = is_free || byte == (place < 2 ? start[place] : end[place - 2 - between]);
      cycles += is_free ? 3 : fits ? 7 : 5;
      place = fits ? place + 1 : 0;
      if (place == 4 + between) return {.outcome = Outcome::complete, .cycles = cycles};
    }
    return {.outcome = Outcome::incomplete, .cycles = cycles};
  });
  CHECK(driver.runs_valid(is_any, 300'000));
}

TEST_CASE("a slow device is not given the same mutants again and again") {
  SearchOptions with = binary_options(false);
  with.device.costs.per_execution = 5ms;
  std::set<Input> distinct;
  std::size_t runs = 0;
  Driver driver(with, [&](ByteView input) {
    ++runs;
    distinct.emplace(input);
    return judged_whole("")(input);
  });
  driver.run(200'000);
  CHECK(distinct.size() * 5 > runs * 4);
}

TEST_CASE("little is built on bytes that a skip rule covers, until the rule is gone") {
  bool skips = true;
  const auto is_covered = [](ByteView input) {
    return std::ranges::any_of(input, [](char byte) { return (byte & 0xc0) == 0x40; });
  };
  std::size_t skipped = 0;
  Driver driver(binary_options(false), [&](ByteView input) -> Result {
    if (!skips || !is_covered(input)) return {input.size() % 2 ? Outcome::complete : Outcome::incomplete};
    ++skipped;
    return {Outcome::avoided};
  });
  driver.run(300'000);
  CHECK(5 * skipped < 3 * driver.executions);
  skips = false;
  CHECK(driver.runs([&](const Input& input) { return input.size() > 8 && is_covered(input.substr(0, 1)); }));
}

TEST_CASE("a counter that shows only noise or length is reported, and does not hold the search up") {
  const bool is_noise = GENERATE(true, false);
  Random random(3);
  Driver driver(binary_options(true), [&](ByteView input) {
    Result result = judged_whole("")(input);
    result.cycles = is_noise ? random.below(10'000) : 40 + 3 * input.size();
    return result;
  });
  CHECK(driver.runs_valid(is_any, 50'000));
  driver.run(100'000);
  CHECK(is_held_back_by(driver, Obstacle::useless_counter));
  CHECK(driver.kept.size() < 200);
}

TEST_CASE("a small state space is used up before the search wanders") {
  // Each place takes two bytes, and all places look alike.
  Driver driver(binary_options(false), [](ByteView input) -> Result {
    const std::size_t wrong = input.find_first_not_of("ab");
    return wrong == ByteView::npos ? Result{Outcome::incomplete} : incorrect_at(wrong);
  });
  CHECK(driver.finds("abbabaab", 400'000));
}

TEST_CASE("a known kind of checksum is found with no sample") {
  const auto kind = std::ranges::find(checksum_kinds(), "crc16-kermit", &ChecksumKind::name);
  const Framing framing{Checksum{static_cast<std::size_t>(kind - checksum_kinds().begin()), 1, false}};
  Driver driver(binary_options(false), checked_by([&](const Bytes& body) { return framing.wrap(body); }));
  std::size_t valid = 0;
  CHECK(driver.runs_valid([&](const Input& input) { return framing.unwrap(input) && ++valid > 1000; }));
}

TEST_CASE("a checksum of no known kind is reported") {
  Driver driver(binary_options(false), [](ByteView input) -> Result {
    if (!input.empty() && byte_at(input, 0) != 0xa5) return incorrect_at(0);
    return {input.size() < 8 ? Outcome::incomplete : Outcome::incorrect};
  });
  driver.run(200'000);
  CHECK(is_held_back_by(driver, Obstacle::no_valid_input));
  CHECK(is_held_back_by(driver, Obstacle::likely_checksum));
}

TEST_CASE("a length cap is reported only where the parser waits for more") {
  const bool binds = GENERATE(true, false);
  SearchOptions with = binary_options(false);
  with.max_len = 16;
  Driver driver(with, [&](ByteView input) -> Result {
    const std::size_t wanted = binds ? 20 : 4;
    return {input.size() < wanted    ? Outcome::incomplete
            : input.size() == wanted ? Outcome::complete
                                     : Outcome::incorrect};
  });
  driver.run(150'000);
  CHECK(is_held_back_by(driver, Obstacle::length_cap) == binds);
}

}  // namespace
}  // namespace feeler::driving
