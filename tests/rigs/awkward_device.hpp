// Makes up a slow and fragile device from a seed, runs a campaign on it in simulated time, and checks
// what a user may expect of that campaign.
#pragma once

#include "host/campaign/campaign.hpp"
#include "tests/sim/simulated_board.hpp"

namespace feeler::test {

/// A device that takes frames of a command, a length and one to four bytes.
struct AwkwardDevice {
  Rig rig;
  std::uint64_t seed = 1;
  Duration slow_command{};           ///< zero for none. The deep bug lies behind it
  bool has_deep_bug = false;         ///< one value of the first byte of one command's payload
  unsigned shallow_crashes = 0;      ///< so many values of the first byte crash it
  unsigned flaky_period = 0;         ///< one command crashes it one time in so many
  std::size_t leak_after = 0;        ///< another does so on being used this often
  std::optional<Duration> watchdog;  ///< which is fed between polls
  std::size_t fifo = 0;              ///< its UART keeps this many bytes of a burst
  bool has_link_faults = false;      ///< damaged bytes, stalls, disconnections, and resets from outside
  bool dies_for_good = false;        ///< at its first crash
  Duration stop_after = 1h;          ///< the first run is stopped then, and a second resumes it

  static AwkwardDevice of_seed(std::uint64_t seed);
  std::string describe() const;
};

/// Every device that can be brought back gives up its deep bug within this many executions.
inline constexpr std::uint64_t most_executions_for_deep_bug = 10'000'000;

struct AwkwardResult {
  std::vector<std::string> violations;
  std::vector<Finding> findings;
  Totals totals;
  std::string notes, error;
  bool found_deep_bug = false;
  Duration time_to_stop{};  ///< after the request, less one boot
};

/// Runs until the deep bug is found, or for `time`.
AwkwardResult run_awkward_device(const AwkwardDevice& device, Duration time = 4h);

}  // namespace feeler::test
