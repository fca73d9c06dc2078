// Shows a running campaign: a block that is redrawn on a terminal, and plain lines anywhere else.
#pragma once

#include <cstdio>
#include <deque>

#include "host/campaign/status.hpp"
#include "host/store/roster.hpp"

namespace feeler {

class StatusScreen {
 public:
  explicit StatusScreen(std::FILE* out);

  /// Call a few times a second.
  void show(const CampaignStatus& status);
  /// Prints lines that stay, above the block.
  void say(const std::string& text);
  /// Takes the block away.
  void clear();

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
  bool is_terminal_;
  std::deque<CampaignStatus> recent_;
  std::size_t drawn_ = 0;  ///< lines
  Duration next_line_ = 2s;
};

/// "1,204,551 executions in 1m00s: 310 valid inputs, ...", and a line on the link if it had faults.
std::string summarise(const Totals& totals);
/// A line for each board.
std::string summarise(const Roster& roster);

}  // namespace feeler
