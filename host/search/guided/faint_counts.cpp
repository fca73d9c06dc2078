#include "host/search/guided/faint_counts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "host/search/guided/fork.hpp"
#include "host/search/guided/tuning.hpp"

namespace feeler::guided {
namespace {

/// Counts are whole numbers, so even a counter with no measured jitter may round either way.
std::uint32_t widest_spread(const CounterGauge& counter, std::uint32_t count) {
  return counter.tolerance(count) + 2;
}

}  // namespace

bool needs_means(Common& common, const Query& query) {
  return query.wants.cycles && common.prober.counter.quality() == CounterQuality::jittery &&
         common.tries(tuning::averaging);
}

Job<std::vector<double>> mean_counts(Prober& prober, SetupId setup, const Query& query,
                                     const std::vector<std::size_t>& candidates, std::size_t runs) {
  std::vector<std::size_t> repeated;
  for (const std::size_t i : candidates) repeated.insert(repeated.end(), runs, i);
  const Query again = query.subset(repeated);
  const Readings readings = co_await prober.run(setup, again);
  std::vector<double> means;
  for (std::size_t first = 0; first < readings.size(); first += runs) {
    std::vector<std::uint32_t> counts;
    for (const Reading& reading : std::span(readings).subspan(first, runs)) {
      if (reading.has_result()) counts.push_back(reading.cycles);
    }
    const std::uint32_t least = counts.empty() ? 0 : std::ranges::min(counts);
    std::erase_if(counts,
                  [&](std::uint32_t count) { return count - least > widest_spread(prober.counter, least); });
    means.push_back(std::reduce(counts.begin(), counts.end(), 0.0) / std::max<double>(counts.size(), 1));
  }
  co_return means;
}

bool means_differ(const CounterGauge& counter, double one, double other) {
  return std::abs(one - other) > std::max(tuning::least_mean_difference, counter.jitter() * one / 2);
}

Job<std::vector<std::size_t>> faintly_slower(Prober& prober, SetupId setup, const Query& query,
                                             const Readings& readings, Mark mark) {
  Readings alike = readings;
  std::erase_if(alike, [&](const Reading& reading) { return reading.mark != mark; });
  const std::uint32_t usual = median_cycles(alike);
  std::vector<std::size_t> slower;
  for (std::size_t i = 0; i < readings.size(); ++i) {
    if (readings[i].mark == mark && readings[i].cycles > usual &&
        readings[i].cycles - usual <= widest_spread(prober.counter, usual))
      slower.push_back(i);
  }
  for (std::size_t runs = 1; runs <= tuning::runs_of_a_mean; runs *= 2) {
    // Where the jitter is wide, half of all counts lie above the usual one by chance.
    if (slower.size() * runs > readings.size() / 2) co_return std::vector<std::size_t>();
    const std::vector<double> means = co_await mean_counts(prober, setup, query, slower, runs);
    std::vector<std::size_t> still;
    for (std::size_t n = 0; n < slower.size(); ++n) {
      if (means[n] > usual && means_differ(prober.counter, usual, means[n])) still.push_back(slower[n]);
    }
    slower = std::move(still);
  }
  if (slower.size() > tuning::most_faint_leads) slower.clear();
  co_return slower;
}

}  // namespace feeler::guided
