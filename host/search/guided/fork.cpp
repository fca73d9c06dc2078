#include "host/search/guided/fork.hpp"

#include <algorithm>
#include <map>

namespace feeler::guided {
namespace {

std::uint32_t median_cycles(Readings readings) {
  const auto middle = readings.begin() + std::ssize(readings) / 2;
  std::ranges::nth_element(readings, middle, {}, &Reading::cycles);
  return middle->cycles;
}

}  // namespace

std::span<const Symbol> Way::worth_following() const {
  const bool is_range = symbols.size() > 3 && symbols.back() - symbols.front() + 1U == symbols.size();
  return std::span(symbols).first(symbols.size() <= tuning::most_cases && !is_range ? symbols.size() : 1);
}

Job<> mend_counts(Common& common, SetupId setup, const Query& query, Readings& readings) {
  for (int round = 0; round < 2 && common.prober.counter.quality() != CounterQuality::exact; ++round) {
    const std::uint32_t usual = median_cycles(readings);
    std::vector<std::size_t> slow;
    for (std::size_t i = 0; i < readings.size(); ++i) {
      if (readings[i].cycles > usual + common.prober.counter.tolerance(usual)) slow.push_back(i);
    }
    if (slow.size() * 4 > readings.size() && round > 0) break;
    const Query again = query.subset(slow);
    const Readings second = co_await common.prober.run(setup, again);
    for (std::size_t n = 0; n < slow.size(); ++n)
      readings[slow[n]].cycles = std::min(readings[slow[n]].cycles, second[n].cycles);
  }
}

Fork group_alike(const CounterGauge& counter, const Readings& readings) {
  const std::uint32_t usual = median_cycles(readings);
  const std::vector<Mark> marks = marks_of(readings);
  std::map<std::pair<Mark, std::uint32_t>, std::vector<Symbol>> equal;
  for (Symbol symbol = 0; symbol < readings.size(); ++symbol) {
    if (kind_of(marks[symbol]) != MarkKind::barred)
      equal[{marks[symbol], readings[symbol].cycles}].push_back(symbol);
  }
  // Counts that jitter form clusters, so a way ends only at a gap. A short run may not jitter at all.
  const bool is_steady =
      std::ranges::count(readings, usual - 1, &Reading::cycles) <= tuning::most_stray_counts;
  Fork fork;
  std::uint32_t last = 0;
  for (const auto& [key, symbols] : equal) {
    const auto [mark, cycles] = key;
    const std::uint32_t gap = is_steady && cycles < usual * 3 / 2 ? 0 : (counter.tolerance(cycles) + 1) / 2;
    if (fork.empty() || fork.back().mark != mark || cycles > last + gap)
      fork.push_back({mark, cycles > usual});
    fork.back().symbols.insert(fork.back().symbols.end(), symbols.begin(), symbols.end());
    last = cycles;
  }
  for (Way& way : fork) std::ranges::sort(way.symbols);
  return fork;
}

std::uint64_t hash_of_fork(const Fork& fork) {
  std::uint64_t hash = 0;
  for (const Way& way : fork) {
    std::uint64_t symbols = 0;
    for (const Symbol symbol : way.symbols) symbols = mix(symbols, symbol);
    hash += symbols;
  }
  return hash;
}

}  // namespace feeler::guided
