// Differences in cycle counts that are no larger than the jitter, and show only in the mean of several runs.
#pragma once

#include "host/search/guided/search.hpp"

namespace feeler::guided {

/// Whether the query asks for counts that jitter.
bool needs_means(Common& common, const Query& query);

/// Runs each of these candidates `runs` times, and gives the mean of each one's counts, interrupts aside.
/// It is zero if no run gave a result.
Job<std::vector<double>> mean_counts(Prober& prober, SetupId setup, const Query& query,
                                     const std::vector<std::size_t>& candidates, std::size_t runs);

/// Whether two means of `tuning::runs_of_a_mean` counts differ by more than chance.
bool means_differ(const CounterGauge& counter, double one, double other);

/// Of the candidates with this mark, the few that take a little longer than the usual one. Each round runs
/// those that are left twice as often.
Job<std::vector<std::size_t>> faintly_slower(Prober& prober, SetupId setup, const Query& query,
                                             const Readings& readings, Mark mark);

}  // namespace feeler::guided
