// Every board that has worked for a campaign, on this host or another.
#pragma once

#include "host/store/campaign_reader.hpp"

namespace feeler {

/// All its text may come from a device or another host: escape it. Counts cover every run.
struct BoardRecord {
  std::string host;  ///< empty for this one
  std::string name;
  std::string firmware;
  std::string trouble;  ///< why it was in quarantine when last heard of; empty if it was not
  std::uint64_t executions = 0;
  std::uint64_t resets = 0;
  std::uint64_t recoveries = 0;  ///< power cycles and reflashes
  std::uint64_t quarantines = 0;
};

using Roster = std::vector<BoardRecord>;

Bytes encode_roster(const Roster& roster);
/// Verifies, and gives nothing for damage.
std::optional<Roster> decode_roster(ByteView bytes);
Roster read_roster(const CampaignReader& campaign);

}  // namespace feeler
