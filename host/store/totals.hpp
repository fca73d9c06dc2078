// What a campaign has done, over all its runs.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace feeler {

/// A skip rule, in the latest run.
struct SkipRuleTotals {
  std::string pattern;
  std::string cause;       ///< "slow", or a finding's signature
  double input_share = 0;  ///< of all that the search proposed: those that it kept from running
  double time_share = 0;   ///< of the boards' time: that of the inputs which it covers, and which did run
};

struct Totals {
  Duration elapsed{};
  std::uint64_t executions = 0;
  std::uint64_t valid = 0;  ///< distinct valid inputs; an estimate above 65,536
  std::uint64_t queue = 0;
  std::uint64_t states = 0;
  std::uint64_t crashes = 0, hangs = 0;  ///< distinct and confirmed

  /// By name. Only the latest totals keep these.
  std::map<std::string, std::uint64_t> counters;
  std::map<std::string, std::uint64_t> link_faults;
  std::vector<SkipRuleTotals> skip_rules;  ///< the weightiest first
};

namespace counter {
inline constexpr const char* bytes_sent = "bytes sent";
inline constexpr const char* bytes_received = "bytes received";
inline constexpr const char* resets = "resets";
inline constexpr const char* unexplained = "unexplained reboots and silences";
inline constexpr const char* refused = "refused by the guard";
inline constexpr const char* avoided = "skipped as known faults";
}  // namespace counter

}  // namespace feeler
