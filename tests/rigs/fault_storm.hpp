// Runs queries on a simulated device while everything goes wrong around it, and checks what comes of it.
#pragma once

#include "tests/sim/simulated_board.hpp"

namespace feeler::test {

struct StormResult {
  std::uint64_t executions = 0, wrong_verdicts = 0;
  std::uint64_t no_verdict = 0;  ///< the dialect gave up, and said "unknown"
  std::uint64_t crashes_sent = 0, crashes_missed = 0;
  std::uint64_t true_findings = 0, false_findings = 0;
  std::uint64_t upsets = 0;  ///< stalls, disconnections and reboots
  std::uint64_t link_faults = 0;
};

/// One byte in 1,000 is flipped, dropped or repeated, the target prints, and an upset comes every 4 s. The
/// fix_up hook stalls now and then, and has a crash of its own.
StormResult run_shim_storm(std::uint64_t seed, std::uint64_t executions, const Rig& rig);

/// One message in 1,000 is lost, as many are repeated, late or sent unasked, and an upset comes every
/// 30 s.
StormResult run_uds_storm(std::uint64_t seed, std::uint64_t executions);

}  // namespace feeler::test
