// Shows a running campaign: a block that is redrawn on a terminal, and plain lines anywhere else.
#pragma once

#include <cstdio>
#include <deque>
#include <set>

#include "base/terminal.hpp"
#include "host/campaign/status.hpp"
#include "host/store/roster.hpp"

namespace feeler {

class StatusScreen {
 public:
  explicit StatusScreen(std::FILE* out) : out_(out), live_(out) {}

  /// Call a few times a second.
  void show(const CampaignStatus& status);
  /// Prints lines that stay, above the block.
  void say(const std::string& text);
  /// Takes the block away.
  void clear() { live_.clear(); }

 private:
  struct Rates {
    double executions = 0;
    double sent = 0, received = 0;  ///< bytes per second
  };

  const CampaignStatus& earlier() const { return recent_.front(); }
  Rates rates_of(const CampaignStatus& status, std::size_t board) const;
  double total_rate(const CampaignStatus& status) const;
  std::string link_use(const CampaignStatus& status, std::size_t board) const;
  std::vector<std::string> block(const CampaignStatus& status, std::size_t height) const;
  std::vector<std::string> board_rows(const CampaignStatus& status, std::size_t most) const;
  std::string plain_line(const CampaignStatus& status) const;
  void draw();

  std::FILE* out_;
  LiveLines live_;
  std::deque<CampaignStatus> recent_;
  Duration next_line_ = 2s;
  std::set<Obstacle::Kind> told_;  ///< in plain lines
};

/// "1,204,551 executions in 1m00s: 310 valid inputs, ...", and a line on the link if it had faults.
std::string summarise(const Totals& totals);
/// Two lines: a warning, and its remedy.
std::string describe(const Obstacle& obstacle);
/// A line for each board.
std::string summarise(const Roster& roster);

}  // namespace feeler
