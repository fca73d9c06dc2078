// What a campaign has done, over all its runs.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/time.hpp"

namespace feeler {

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
