// What the search has learned, as a campaign folder keeps it.
#pragma once

#include "host/core/learned.hpp"
#include "host/store/campaign_reader.hpp"

namespace feeler {

/// For the campaign's value "learned".
Bytes encode_learned(const Learned& learned);

/// Empty if the strategy learns nothing, or the value is damaged: it is only a cache.
Learned read_learned(const CampaignReader& campaign);

}  // namespace feeler
