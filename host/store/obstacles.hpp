// What held the search back when it was last saved, as a campaign folder keeps it.
#pragma once

#include "host/core/obstacle.hpp"
#include "host/store/campaign_reader.hpp"

namespace feeler {

/// For the campaign's value "obstacles".
std::vector<Bytes> encode_obstacles(const std::vector<Obstacle>& obstacles);

/// Leaves out kinds that only a later version knows.
std::vector<Obstacle> read_obstacles(const CampaignReader& campaign);

}  // namespace feeler
