// bench-awkward [FIRST_SEED [COUNT]]: campaigns on made-up awkward devices, in simulated time. With no
// arguments it runs 1,000, and measures what a known crash and a slow command cost. With a count of 0 it
// does only the latter, and with a count of 1 it shows all that the campaign said and found.
#include <fmt/core.h>

#include <algorithm>

#include "tests/rigs/awkward_device.hpp"

namespace feeler::test {
namespace {

void show(const AwkwardResult& result) {
  fmt::print("{}{}\n{} executions in {}\n", result.notes, result.error, result.totals.executions,
             format_duration(result.totals.elapsed));
  for (const Finding& finding : result.findings) {
    const Sequence& inputs = finding.reproducer.inputs;
    fmt::print("{} {}, {} of {}, {} hits, {} inputs, the last {}\n", finding.signature,
               finding.fault.describe(), finding.reproduced, finding.attempts, finding.hits, inputs.size(),
               inputs.empty() ? "" : to_hex(inputs.back()));
  }
  for (const SkipRuleTotals& rule : result.totals.skip_rules)
    fmt::print("rule for {}: {}: {:.3f} of inputs, {:.3f} of time\n", rule.cause, rule.pattern,
               rule.input_share, rule.time_share);
  for (const auto* counts : {&result.totals.counters, &result.totals.link_faults}) {
    for (const auto& [name, count] : *counts) fmt::print("{}: {}\n", name, count);
  }
}

bool run_devices(std::uint64_t first, std::uint64_t count) {
  std::vector<std::uint64_t> executions;
  std::uint64_t failed = 0, lost = 0, diagnosed = 0;
  Duration longest_stop{};
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const AwkwardDevice device = AwkwardDevice::of_seed(seed);
    const AwkwardResult result = run_awkward_device(device);
    if (count == 1 || !result.violations.empty()) fmt::print("{}\n", device.describe());
    if (count == 1) show(result);
    for (const std::string& violation : result.violations) fmt::print("  {}\n", violation);
    std::fflush(stdout);
    failed += result.violations.empty() ? 0 : 1;
    longest_stop = std::max(longest_stop, result.time_to_stop);
    if (result.found_deep_bug) executions.push_back(result.totals.executions);
    if (!result.found_deep_bug && result.violations.empty()) ++(device.fifo != 0 ? diagnosed : lost);
  }
  std::ranges::sort(executions);
  fmt::print("{} devices, {} with a violation. {} were lost for good, and {} had a FIFO that was diagnosed\n",
             count, failed, lost, diagnosed);
  if (!executions.empty()) {
    fmt::print("the deep bug of {}: median {} executions, most {}; longest stop {} and a boot\n",
               executions.size(), executions[executions.size() / 2], executions.back(),
               format_duration(longest_stop));
  }
  return failed == 0;
}

bool measure_costs() {
  constexpr std::uint64_t seeds = 3;
  bool is_met = true;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    const AwkwardDevice sound{.rig = {.per_execution = 500us, .boot_time = 2s}, .seed = seed};
    const auto usual = static_cast<double>(run_awkward_device(sound, 10min).totals.executions);
    const auto compare = [&](const char* what, const AwkwardDevice& device, double target) {
      const AwkwardResult result = run_awkward_device(device, 10min);
      const double share = static_cast<double>(result.totals.executions) / usual;
      const bool holds = share >= target && result.violations.empty();
      fmt::print("seed {}, {}: {:.0f}% of {:.0f} executions; target {:.0f}%: {}\n", seed, what, 100 * share,
                 usual, 100 * target, holds ? "met" : "MISSED");
      is_met = is_met && holds;
    };
    compare("a crash on 5 of 256 first bytes", {.rig = sound.rig, .seed = seed, .shallow_crashes = 5}, 0.7);
    compare("a 200 ms command", {.rig = sound.rig, .seed = seed, .slow_command = 200ms}, 0.5);
  }
  return is_met;
}

}  // namespace
}  // namespace feeler::test

int main(int count, char** words) {
  const std::uint64_t first = count > 1 ? std::strtoull(words[1], nullptr, 10) : 1;
  const std::uint64_t devices = count > 2 ? std::strtoull(words[2], nullptr, 10) : count > 1 ? 1 : 1000;
  const bool devices_hold = devices == 0 || feeler::test::run_devices(first, devices);
  const bool costs_hold = (count > 1 && devices != 0) || feeler::test::measure_costs();
  return devices_hold && costs_hold ? 0 : 1;
}
