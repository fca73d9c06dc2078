// A running campaign, as a display sees it.
#pragma once

#include "host/core/finding.hpp"
#include "host/core/obstacle.hpp"
#include "host/device/device.hpp"
#include "host/store/totals.hpp"

namespace feeler {

struct BoardStatus {
  std::string name;
  /// Empty while it is fuzzing; otherwise what it is doing instead.
  std::string activity;
  std::uint64_t executions = 0;  ///< in this run
  std::uint64_t unexplained = 0;
  DeviceStats device;
  std::string firmware;
  bool is_up = false;
  std::uint64_t recoveries = 0;  ///< power cycles and reflashes
  std::uint64_t quarantines = 0;
};

struct CampaignStatus {
  Totals totals;
  Duration run_time{};  ///< of this run
  std::uint64_t run_executions = 0;
  std::optional<Duration> time_left;
  std::optional<std::uint64_t> runs_left;
  Input prefix;      ///< the one being extended
  Input last_valid;  ///< the newest in the queue
  std::vector<Obstacle> obstacles;
  std::vector<BoardStatus> boards;
  std::string sharing;  ///< how the exchange with other hosts is going, if there is one
};

}  // namespace feeler
