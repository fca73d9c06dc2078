// fuzzer_stats and plot_data, in the form that AFL++'s tools read.
#pragma once

#include "host/store/campaign_reader.hpp"

namespace feeler {

/// Rewrites fuzzer_stats and, for a sample, adds a row to plot_data.
void write_afl_stats(const CampaignReader& campaign, const Totals& totals, bool is_sample);

}  // namespace feeler
