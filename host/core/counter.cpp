#include "host/core/counter.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

namespace feeler {
namespace {

constexpr std::size_t pairs_remembered = 512, pairs_between_measurements = 16;
/// The pairs that differ most are put down to interrupts.
constexpr double interrupted_share = 0.2;
/// For counts that are spread evenly, the width of their range over the mean difference of the rest.
constexpr double range_per_difference = 4;
constexpr unsigned least_precision = 4;
/// Inputs whose count is not that of an earlier one of their size. A few may be chance.
constexpr std::size_t convincing_surprises = 3;

}  // namespace

void CounterGauge::add(std::size_t input_size, std::uint32_t first, std::uint32_t second) {
  const auto [least, most] = std::minmax(first, second);
  recent_.push_back({least, most - least});
  if (recent_.size() > pairs_remembered) recent_.pop_front();
  is_spoiled_ = is_spoiled_ || first != second;
  if (++pairs_ % pairs_between_measurements == 0) measure();
  if (pairs_ < pairs_between_measurements || !agree(first, second)) return;
  const std::uint32_t earlier = count_by_size_.try_emplace(input_size, least).first->second;
  surprises_ += std::max(earlier, least) - std::min(earlier, least) > 2 * tolerance(least);
}

void CounterGauge::measure() {
  std::vector<Pair> pairs(recent_.begin(), recent_.end());
  std::ranges::stable_sort(pairs, {}, [](const Pair& pair) { return pair.difference / (pair.least + 1.0); });
  is_spoiled_ = pairs.back().difference != 0;
  pairs.resize(static_cast<std::size_t>(static_cast<double>(pairs.size()) * (1 - interrupted_share)));
  double counts = 1, differences = 0;
  for (const Pair& pair : pairs) counts += pair.least, differences += pair.difference;
  jitter_ = range_per_difference * differences / counts;
  // A change makes old counts look new, so the precision follows only a clear move.
  const double bits = jitter_ == 0 ? exact_bits : std::clamp<double>(1 - std::log2(jitter_), 0, exact_bits);
  if (bits < precision_ - 0.25 || bits > precision_ + 2) precision_ = static_cast<unsigned>(bits);
}

CounterQuality CounterGauge::quality() const {
  if (precision_ < least_precision) return CounterQuality::noise;
  if (surprises_ < convincing_surprises) return CounterQuality::length_only;
  return is_spoiled_ ? CounterQuality::jittery : CounterQuality::exact;
}

std::uint32_t CounterGauge::tolerance(std::uint32_t count) const {
  return jitter_ == 0 ? 0 : 1 + static_cast<std::uint32_t>(std::min(jitter_, 0.5) * count);
}

bool CounterGauge::agree(std::uint32_t first, std::uint32_t second) const {
  const auto [least, most] = std::minmax(first, second);
  return most - least <= tolerance(least);
}

std::uint32_t leading_bits(std::uint32_t value, unsigned bits) {
  const unsigned dropped = std::max<unsigned>(std::bit_width(value), bits) - bits;
  return (dropped << bits) + (value >> dropped);
}

}  // namespace feeler
