// Whole campaigns on slow and fragile devices. `./dev bench awkward -- SEED` shows one of them in full.
#include <algorithm>

#include "host/report/finding_text.hpp"
#include "host/report/status_screen.hpp"
#include "tests/rigs/awkward_device.hpp"
#include "tests/support/catch.hpp"

namespace feeler::test {
namespace {

AwkwardResult sound_run(const AwkwardDevice& device, Duration time = 4h) {
  AwkwardResult result = run_awkward_device(device, time);
  INFO(device.describe());
  for (const std::string& violation : result.violations) FAIL_CHECK(violation);
  return result;
}

TEST_CASE("no made-up device stalls a campaign, gives a false finding, loses a crash or delays a stop") {
  sound_run(AwkwardDevice::of_seed(GENERATE(range(1, 25), 57)));
}

TEST_CASE("a slow command is learned and kept to its share, and trips no watchdog into a finding") {
  AwkwardDevice device{.rig = {.per_execution = 200us}, .slow_command = GENERATE(15ms, 200ms)};
  device.rig.record = GENERATE(true, false);
  if (GENERATE(true, false)) device.watchdog = device.slow_command * 3 / 2;
  const AwkwardResult result = sound_run(device, 1min);
  CHECK(result.findings.empty());
  CHECK(result.totals.counters.at(counter::unexplained) == 0);
  CHECK(result.totals.executions > 60'000);
  CHECK_THAT(summarise(result.totals), contains("of time, slow: starts with"));
}

TEST_CASE("a watchdog that any full poll trips makes the batches smaller") {
  const AwkwardResult result =
      sound_run({.rig = {.per_execution = 1ms}, .has_deep_bug = true, .watchdog = 10ms});
  CHECK(result.findings.size() == 1);
}

TEST_CASE("a crash on a few first bytes is one finding, whose rules spare every other first byte") {
  const AwkwardResult result =
      sound_run({.rig = {.per_execution = 200us, .boot_time = 2s}, .shallow_crashes = 5}, 2min);
  CHECK(result.findings.size() == 1);
  CHECK(result.totals.valid > 1000);
  REQUIRE_FALSE(result.totals.skip_rules.empty());
  for (const SkipRuleTotals& rule : result.totals.skip_rules)
    CHECK_THAT(rule.pattern, contains("starts with"));
}

TEST_CASE("a crash that comes one time in five is confirmed as one input, and called intermittent") {
  const AwkwardResult result = sound_run(
      {.rig = {.per_execution = 1ms}, .seed = GENERATE(1U, 2U, 3U, 4U, 5U, 6U), .flaky_period = 5}, 30s);
  REQUIRE(result.findings.size() == 1);
  const Finding& finding = result.findings[0];
  CHECK((finding.confirmed && finding.reproducer.inputs.size() == 1));
  CHECK_THAT(describe_finding(finding, {}), contains("intermittent"));
}

TEST_CASE("a leak that needs 50,000 inputs is confirmed, and reported as one input many times") {
  const AwkwardResult result = sound_run({.leak_after = 50'000}, 3min);
  REQUIRE(result.findings.size() == 1);
  const Finding& finding = result.findings[0];
  CHECK((finding.confirmed && finding.reproducer.inputs.size() == 50'000));
  CHECK_THAT(describe_finding(finding, {}), contains("leak") && contains("50,000 times"));
}

TEST_CASE("a UART that keeps only part of each burst is named, with its remedy") {
  const AwkwardResult result = sound_run({.fifo = 16}, 2min);
  CHECK_THAT(result.error + result.notes, contains("byte_gap"));
}

TEST_CASE("a fault that did not repeat is replayed through the fix_up hook, but not laid at its door") {
  const std::string text =
      describe_finding({.reproducer = Case::of_sequence({"x"}), .needs_fix_up = true}, {});
  CHECK_THAT(text, !contains("in the shim's fix_up hook"));
}

}  // namespace
}  // namespace feeler::test
