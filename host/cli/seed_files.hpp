// Gives a campaign the seeds of `fuzz -i`: each message by itself, and the order in which they were recorded.
#pragma once

#include "host/campaign/campaign.hpp"
#include "host/formats/corpus/corpus.hpp"

namespace feeler {

void add_seeds(Campaign& campaign, EntrySource& corpus);

}  // namespace feeler
