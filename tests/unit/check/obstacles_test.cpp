// What `check` says would hold the search back.
#include <algorithm>

#include "host/check/verdict_check.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/search/paper_subjects.hpp"

namespace feeler::paper {
namespace {

using Causes = std::vector<Obstacle::Kind>;

VerdictReport examine(const Subject& subject, CheckPlan plan = {}, DeviceInfo info = {}) {
  info.sweeps = true;
  plan.is_enough = [](std::uint64_t executions) { return executions >= 30000; };
  return check_verdicts(
      {.info = info, .ask = [&](const Query& query) { return answer(query, subject).results; }}, plan);
}

Causes causes(const VerdictReport& report) {
  Causes found;
  for (const Obstacle& obstacle : report.obstacles) found.push_back(obstacle.kind);
  return found;
}

Framing framing_with(std::string_view name) {
  const auto& kinds = checksum_kinds();
  const auto kind = std::ranges::find(kinds, name, &ChecksumKind::name);
  REQUIRE(kind != kinds.end());
  return {.checksum = Checksum{.kind = static_cast<std::size_t>(kind - kinds.begin())}};
}

/// A start byte, a length, that many bytes, and whatever `framing` adds.
Subject counted(const Framing& framing) {
  return [framing](ByteView input) {
    if (!input.empty() && input[0] != '\xa5') return incorrect_at(0);
    const std::size_t size = input.size() < 2 ? 2 : 2 + byte_at(input, 1) + framing.overhead();
    if (input.size() < size) return Result{Outcome::incomplete};
    if (framing.checksum && !framing.unwrap(input.substr(0, size))) return Result{Outcome::incorrect};
    return input.size() == size ? Result{Outcome::complete} : incorrect_at(size);
  };
}

const DeviceInfo roomy{.max_input = 300};

TEST_CASE("nothing holds back a text parser, or frames that fit") {
  CHECK(causes(examine(brackets)).empty());
  CHECK(causes(examine(counted({}), {}, roomy)).empty());
}

TEST_CASE("a comment that stays open at the cap is not taken for a long frame") {
  CHECK(causes(examine([](ByteView input) {
          return input.starts_with('#') ? Result{Outcome::incomplete} : brackets(input);
        })).empty());
}

TEST_CASE("the cap binds if a length asks for more, or a sample is longer") {
  CHECK(causes(examine(counted({}), {}, {.max_input = 64})) == Causes{Obstacle::length_cap});
  CHECK(causes(examine(brackets, {.samples = {Input(257, '[')}})) == Causes{Obstacle::length_cap});
}

TEST_CASE("the cap binds if only one kind of frame in many is long") {
  const auto report = examine([](ByteView input) {
    if (!input.empty() && byte_at(input, 0) > 11) return incorrect_at(0);
    const std::size_t size = input.size() > 3 && input[0] == 7 ? 8 + byte_at(input, 3) : 8;
    return input.size() > size ? incorrect_at(size)
                               : Result{input.size() == size ? Outcome::complete : Outcome::incomplete};
  });
  CHECK(causes(report) == Causes{Obstacle::length_cap});
}

TEST_CASE("frames that are rejected for different reasons are not put down to a checksum") {
  const auto report = examine([](ByteView input) {
    return input.size() < 12 ? Result{Outcome::incomplete}
                             : Result{Outcome::incorrect, {}, byte_at(input, 0)};
  });
  CHECK(causes(report).empty());
}

TEST_CASE("a checksum is suspected until it is declared, or there are samples enough to infer it") {
  const Framing crc = framing_with("crc32");
  const std::vector<Input> samples{crc.wrap("\xa5\x03one"), crc.wrap("\xa5\x03two"),
                                   crc.wrap("\xa5\x05three")};
  const VerdictReport bare = examine(counted(crc), {}, roomy);
  CHECK(causes(bare) == Causes{Obstacle::likely_checksum});
  CHECK_FALSE(bare.valid);
  CHECK(causes(examine(counted(crc), {.samples = {samples[0]}}, roomy)) == Causes{Obstacle::likely_checksum});
  CHECK(causes(examine(counted(crc), {.samples = samples}, roomy)).empty());

  const VerdictReport declared = examine(counted(crc), {.framing = crc}, roomy);
  CHECK(causes(declared).empty());
  CHECK(declared.flaws.empty());
  CHECK(crc.unwrap(declared.valid.value()));
}

TEST_CASE("a declared checksum that fits no sample is pointed out") {
  const Framing crc = framing_with("crc32");
  const auto report =
      examine(counted(crc), {.samples = {crc.wrap("\xa5\x03one")}, .framing = framing_with("xor8")}, roomy);
  REQUIRE(causes(report) == Causes{Obstacle::likely_checksum});
  CHECK(report.obstacles[0].what.starts_with("the declared checksum"));
}

TEST_CASE("a counter's quality is measured") {
  using Quality = CounterQuality;
  const auto [per_good_byte, noise, quality] =
      GENERATE(table<unsigned, unsigned, CounterQuality>({{200, 0, Quality::exact},
                                                          {200, 10, Quality::jittery},
                                                          {200, 5000, Quality::noise},
                                                          {0, 0, Quality::length_only}}));
  Random random(1);
  const auto report = examine(
      [&, weight = per_good_byte, spread = noise](ByteView input) {
        Result result = brackets(input);
        result.cycles =
            1000 + input.size() + weight * result.offset.value_or(input.size()) + random.below(spread + 1);
        return result;
      },
      {}, {.cycles = true});
  CHECK(report.counter.value().quality() == quality);
  CHECK(causes(report) == (quality >= Quality::jittery ? Causes{} : Causes{Obstacle::useless_counter}));
}

}  // namespace
}  // namespace feeler::paper
