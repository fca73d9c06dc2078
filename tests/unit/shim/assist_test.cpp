// The shim's assist against the host's idea of what it runs.
#include <algorithm>
#include <set>

#include "base/random.hpp"
#include "host/core/recipe.hpp"
#include "host/device/shim/replies.hpp"
#include "host/search/alphabet.hpp"
#include "tests/rigs/bench_top.hpp"
#include "tests/support/catch.hpp"

using namespace feeler;

namespace {

Bytes any_bytes(Random& random, std::size_t most) {
  Bytes bytes(random.below(most + 1), '\0');
  for (char& byte : bytes) byte = static_cast<char>(random.below(random.chance(0.5) ? 8 : 256));
  return bytes;
}

Recipe any_recipe(Random& random, std::size_t checksum_kind) {
  Recipe recipe{.head = any_bytes(random, 60)};
  if (random.chance(0.8)) {
    recipe.framing.checksum = Checksum{checksum_kind,      random.below(4),      random.chance(0.5),
                                       random.chance(0.3), any_bytes(random, 1), any_bytes(random, 2)};
  }
  if (random.chance(0.5)) {
    recipe.framing.length =
        LengthField{.at = random.below(4), .size = 1 + random.below(4), .big_endian = random.chance(0.5)};
    recipe.framing.length->excess = static_cast<int>(random.below(8)) - 2;
  }
  if (random.chance(0.3)) {
    recipe.tail = any_bytes(random, 20);
  } else if (random.chance(0.3)) {
    recipe.marker = static_cast<char>(random.below(8));
  } else {
    recipe.mutation = Mutation{.seed = static_cast<std::uint32_t>(random.below(Mutation::seeds)),
                               .fixed = random.below(recipe.head.size() / 4 + 1),
                               .capacity = 200,
                               .depth = static_cast<unsigned>(random.below(5)),
                               .text = random.chance(0.3),
                               .donor = any_bytes(random, 32),
                               .extra = static_cast<unsigned>(random.below(4))};
  }
  return recipe;
}

/// Notes each input, and is complete with the first byte as its detail.
SimulatedTarget noting(std::vector<Input>& ran) {
  return test::target_of([&ran](SimulatedBoard&, ByteView input) {
    ran.emplace_back(input);
    return feeler_with_detail(feeler_complete(), input.empty() ? 0 : byte_at(input, 0) % 4);
  });
}

}  // namespace

TEST_CASE("with the assist or without it, the device runs exactly the inputs that the host expects") {
  std::vector<Input> ran;
  test::BenchTop top(Rig{.assist = GENERATE(0U, 512U)}, noting(ran));
  Random random(1);
  for (std::size_t round = 0; round < 8 * checksum_kinds().size(); ++round) {
    Query query = query_from(any_recipe(random, round % checksum_kinds().size()), all_bytes());
    // As when some are expected to hit a known fault.
    std::vector<std::size_t> chosen;
    std::vector<Input> expected;
    for (std::size_t i = 0; i < query.candidates.size(); ++i) {
      if (random.chance(0.2)) chosen.push_back(i), expected.push_back(query.input(i));
    }
    ran.clear();
    top.run({query.subset(chosen)});
    INFO(query.recipe->framing.describe());
    REQUIRE((ran == expected));
  }
}

TEST_CASE("mutants cost the link almost nothing with the assist") {
  const auto seconds_with = [](std::size_t assist) {
    std::vector<Input> ran;
    test::BenchTop top(Rig{.assist = assist}, noting(ran));
    const Recipe recipe{.head = Bytes(24, 'a'), .mutation = Mutation{.capacity = 64, .depth = 2}};
    const Time start = top.clock.now();
    top.run(std::vector<Query>(20, query_from(recipe, all_bytes())));
    return to_seconds(top.clock.now() - start);
  };
  CHECK(seconds_with(512) * 20 < seconds_with(0));
}

TEST_CASE("the filter reports each kind of result once, and a shim without it reports all") {
  const bool has_assist = GENERATE(true, false);
  std::vector<Input> ran;
  test::BenchTop top(Rig{.assist = has_assist ? 512U : 0U}, noting(ran));
  const Query query{.candidates = all_bytes(), .wants = {.detail = true, .only_new = true}};
  const std::vector<Result> results = top.run({query}).front().results;
  for (std::size_t i = 0; i < results.size(); ++i) {
    CHECK(results[i].outcome == Outcome::complete);
    CHECK(results[i].is_filtered == (has_assist && i >= 4));
    if (!results[i].is_filtered) CHECK(results[i].detail == i % 4);
  }
}

TEST_CASE("through the filter, every verdict and all that is news arrive as they would without it") {
  static std::uint32_t counter;
  SimulatedTarget target = test::target_of([](SimulatedBoard&, ByteView input) {
    const unsigned value = byte_at(input, 0);
    counter += 1U << value % 31;
    const std::array verdicts{feeler_complete(), feeler_incomplete(), feeler_incorrect(),
                              feeler_incorrect_at(0), feeler_blocked()};
    return feeler_with_detail(verdicts[value * value / 7 % verdicts.size()], value % 3 * 30000);
  });
  target.cycles = [] { return counter; };
  test::BenchTop top(Rig{.assist = 512}, target);
  Query query{.candidates = all_bytes(), .wants = {.offset = true, .detail = true, .cycles = true}};
  // The last group of five may have any size.
  query.candidates.resize(GENERATE(1, 4, 5, 252, 253, 256));
  const std::vector<Result> plain = top.run({query}).front().results;
  query.wants.only_new = true;
  const std::vector<Result> filtered = top.run({query}).front().results;
  REQUIRE(filtered.size() == plain.size());
  CHECK(!filtered.front().is_filtered);
  CHECK((plain.size() < 250 || std::ranges::count(filtered, true, &Result::is_filtered) > 0));
  for (std::size_t i = 0; i < plain.size(); ++i) {
    CHECK(filtered[i].outcome == plain[i].outcome);
    CHECK((filtered[i].is_filtered || filtered[i] == plain[i]));
  }
}

TEST_CASE("a quiet request reports the same news as a filtered one, and only counts the rest") {
  const SimulatedTarget target = test::target_of([](SimulatedBoard&, ByteView input) {
    const unsigned value = byte_at(input, 0);
    const std::array verdicts{feeler_complete(), feeler_incomplete(), feeler_incorrect_at(0),
                              feeler_blocked()};
    return feeler_with_detail(verdicts[value == 200 ? 3 : value % 3], value / 16 * 3000);
  });
  Query query{.candidates = all_bytes(), .wants = {.offset = true, .detail = true, .only_new = true}};
  query.candidates.resize(GENERATE(1, 17, 256));
  const std::vector<Result> filtered =
      test::BenchTop(Rig{.assist = 512}, target).run({query}).front().results;
  query.wants.quiet = true;
  const std::vector<Result> quiet = test::BenchTop(Rig{.assist = 512}, target).run({query}).front().results;
  REQUIRE(quiet.size() == filtered.size());
  const Result nothing{.outcome = Outcome::unknown, .is_filtered = true};
  for (std::size_t i = 0; i < quiet.size(); ++i)
    CHECK(quiet[i] == (filtered[i].is_filtered ? nothing : filtered[i]));
  CHECK((quiet.size() == 1 || std::ranges::count(quiet, nothing) > 0));
}

TEST_CASE("a malformed quiet reply gives no results") {
  // Each reports on the candidates from 4 on. After the zero come the last index, and the news.
  const auto decoded = [](const std::string& hex) {
    return shim::decode_results(from_hex("00000400" + hex).value(), {.detail = true, .only_new = true});
  };
  const auto sound = decoded("09050200");
  REQUIRE(sound);
  CHECK(sound->results.size() == 6);
  CHECK(sound->results[1] == Result{Outcome::complete});
  CHECK_FALSE(decoded("03"));        // it ends before it starts
  CHECK_FALSE(decoded("09030200"));  // news from before the first
  CHECK_FALSE(decoded("090a0200"));  // and from after the last
  CHECK_FALSE(decoded("09050400"));  // no such verdict
  CHECK_FALSE(decoded("0905"));      // cut short
  CHECK_FALSE(decoded("090502"));
  CHECK_FALSE(decoded("09050280"));
}

TEST_CASE("smoothing hides counts that differ a little, and shows those that stand out") {
  static std::uint32_t counter;
  SimulatedTarget target = test::target_of([](SimulatedBoard&, ByteView input) {
    counter += input[0] == 'x' ? 1100 : 1000 + byte_at(input, 0) % 8;
    return feeler_incomplete();
  });
  target.cycles = [] { return counter; };
  const bool has_assist = GENERATE(true, false);
  test::BenchTop top(Rig{.assist = has_assist ? 512U : 0U}, target);
  const Query query{.candidates = all_bytes(), .wants = {.cycles = true, .smooth = true, .precision = 6}};
  const std::vector<Result> results = top.run({query}).front().results;
  std::size_t changes = 0;
  for (std::size_t i = 1; i < results.size(); ++i) changes += results[i].cycles != results[i - 1].cycles;
  CHECK(results['x'].cycles == 1100);
  CHECK((has_assist ? changes < 32 : changes == 255));
}

TEST_CASE("mutants hold bytes as numbers of 16 bits, and one number in several fields") {
  std::set<Input> mutants;
  for (std::uint32_t seed = 0; seed < 64; ++seed) {
    const Mutation mutation{.seed = seed * 100003U, .capacity = 64};
    for (unsigned number = 0; number < 256; ++number)
      mutants.insert(mutation.apply("abcdef", static_cast<std::uint8_t>(number)));
  }
  for (const char* hex : {"610062006300640065006600", "006100620063006400650066", "000100010001"})
    CHECK(mutants.contains(from_hex(hex).value()));
}

TEST_CASE("mutants keep their fixed start and their limit, and mostly keep a known length true") {
  const Input parent = Input("\x7e\x05", 2) + "hello";
  std::set<Input> resized;
  std::size_t true_lengths = 0;
  bool is_at_limit = false;
  for (std::uint32_t seed = 0; seed < 16; ++seed) {
    const Mutation mutation{
        .seed = seed * 1000003U, .fixed = 1, .capacity = 300, .length_at = 1, .donor = "xyz"};
    for (unsigned number = 0; number < 256; ++number) {
      const Input mutant = mutation.apply(parent, static_cast<std::uint8_t>(number));
      REQUIRE(mutant.starts_with('\x7e'));
      REQUIRE(mutant.size() <= 300);
      if (mutant.size() == parent.size() || mutant.size() < 2 || !resized.insert(mutant).second) continue;
      true_lengths += byte_at(mutant, 1) == mutant.size() - 2;
      is_at_limit = is_at_limit || (byte_at(mutant, 1) == 255 && mutant.size() == 257);
    }
  }
  CHECK(true_lengths * 2 > resized.size());
  CHECK(true_lengths < resized.size());
  CHECK(is_at_limit);
}
