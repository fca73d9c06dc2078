// Says why a campaign is getting nowhere: it runs no input, or its link loses most of what is sent.
#pragma once

#include "host/campaign/status.hpp"

namespace feeler {

class ProgressWatch {
 public:
  /// Call every few seconds. Returns a note for the user, when one is due.
  std::optional<std::string> look(const CampaignStatus& status, Time now);

 private:
  std::optional<Time> last_progress_;
  Duration noted_after_{};  ///< how long it had been idle at the last note
  Totals at_last_progress_;
  bool has_blamed_link_ = false;
};

}  // namespace feeler
