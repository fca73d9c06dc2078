#include "host/search/guided/fork.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "host/search/guided/tuning.hpp"

namespace feeler::guided {

std::uint32_t median_cycles(Readings readings) {
  std::erase_if(readings, [](const Reading& reading) { return !reading.has_result(); });
  if (readings.empty()) return 0;
  const auto middle = readings.begin() + std::ssize(readings) / 2;
  std::ranges::nth_element(readings, middle, {}, &Reading::cycles);
  return middle->cycles;
}

std::span<const Symbol> Way::worth_following() const {
  return std::span(symbols).first(symbols.size() <= tuning::most_cases ? symbols.size() : 1);
}

bool Way::is_inside_range(std::size_t index) const {
  const auto follows = [&](std::size_t i) {
    return i > 0 && i < symbols.size() && symbols[i] == symbols[i - 1] + 1;
  };
  return follows(index) && (follows(index - 1) || follows(index + 1));
}

Job<std::vector<std::size_t>> recount(Prober& prober, SetupId setup, const Query& query,
                                      const std::vector<std::size_t>& doubtful, Readings& readings) {
  Query again = query.subset(doubtful);
  again.wants.smooth = false;
  const Readings second = co_await prober.run(setup, again);
  std::vector<std::size_t> unsettled;
  for (std::size_t n = 0; n < doubtful.size(); ++n) {
    if (!second[n].has_result()) continue;
    std::uint32_t& cycles = readings[doubtful[n]].cycles;
    if (!prober.counter.agree(cycles, second[n].cycles)) unsettled.push_back(doubtful[n]);
    cycles = std::min(cycles, second[n].cycles);
  }
  co_return unsettled;
}

Job<> mend_counts(Prober& prober, SetupId setup, const Query& query, Readings& readings) {
  const CounterGauge& counter = prober.counter;
  if (counter.quality() == CounterQuality::exact) co_return;
  const std::uint32_t usual = median_cycles(readings);
  const auto is_like = [&](std::size_t i, std::size_t other) {
    return other < readings.size() && counter.agree(readings[i].cycles, readings[other].cycles);
  };
  // Two interrupts seldom take equally long, so a count that its neighbour shares is sound.
  const auto is_sound = [&](std::size_t i) {
    return readings[i].cycles <= usual + counter.tolerance(usual) || is_like(i, i - 1) || is_like(i, i + 1);
  };
  std::vector<std::size_t> doubtful(readings.size());
  std::iota(doubtful.begin(), doubtful.end(), 0);
  for (int round = 0; round < 2; ++round) {
    std::erase_if(doubtful, is_sound);
    doubtful = co_await recount(prober, setup, query, doubtful, readings);
  }
}

Fork group_alike(const CounterGauge& counter, const Readings& readings) {
  const std::uint32_t usual = median_cycles(readings);
  const std::vector<Mark> marks = marks_of(readings);
  std::map<std::pair<Mark, std::uint32_t>, std::vector<Symbol>> equal;
  for (Symbol symbol = 0; symbol < readings.size(); ++symbol) {
    if (readings[symbol].has_result()) equal[{marks[symbol], readings[symbol].cycles}].push_back(symbol);
  }
  // Counts that jitter form clusters, so a way ends only at a gap. A short run may not jitter at all.
  // A longer one may only seem so, because the device has smoothed its counts.
  const bool is_steady =
      counter.tolerance(usual) <= tuning::steady_tolerance &&
      std::ranges::count(readings, usual - 1, &Reading::cycles) <= tuning::most_stray_counts;
  Fork fork;
  std::uint32_t last = 0;
  for (const auto& [key, symbols] : equal) {
    const auto [mark, cycles] = key;
    const std::uint32_t gap = is_steady && cycles < usual * 3 / 2 ? 0 : counter.tolerance(cycles);
    if (fork.empty() || fork.back().mark != mark || cycles > last + gap) fork.push_back({mark});
    fork.back().symbols.insert(fork.back().symbols.end(), symbols.begin(), symbols.end());
    last = cycles;
  }
  for (Way& way : fork) {
    way.extra_cycles = std::int64_t{readings[way.symbols[way.symbols.size() / 2]].cycles} - usual;
    std::ranges::sort(way.symbols);
  }
  return fork;
}

}  // namespace feeler::guided
