// Runs a campaign in front of the user: the status screen, Ctrl-C, announcements and the summary.
#pragma once

#include "host/board/board.hpp"
#include "host/campaign/campaign.hpp"
#include "host/share/address.hpp"

namespace feeler {

class StatusScreen;

struct FuzzRun {
  std::vector<Board> boards;
  Path folder;
  CampaignOptions options;
  /// Each runs as a task beside the campaign, such as one that feeds it seeds, and is cancelled at
  /// its end. They start before any board is opened. An error in one ends the campaign.
  std::vector<std::function<void(Campaign&, StatusScreen&)>> companions;
  std::optional<ShareAddress> share;
};

ExitStatus run_fuzz(RealClock& clock, FuzzRun run);

}  // namespace feeler
