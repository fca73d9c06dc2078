#include "analysis/concolic/extrapolator.hpp"

#include <algorithm>
#include <cmath>

namespace feeler::analysis {
namespace {

/// Of one input: the last ones, since a seed ends with what is new about it.
constexpr std::size_t most_quantities = 24;
constexpr unsigned approaches_per_comparison = 24;
constexpr unsigned sweeps_per_comparison = 2;
constexpr unsigned most_secant_steps = 8, most_bisections = 20;
/// Where the operands do not move evenly, each change up to this one is tried.
constexpr int longest_sweep = 64;
/// The work that one quantity may cost. Where Z3 has to find each change, a sweep could take a minute.
constexpr std::uint64_t work_per_quantity = 5'000'000;
constexpr long double small_fraction = 0.01L;

}  // namespace

void Extrapolator::start_again() {
  pairs_.clear();
  approaches_.clear();
}

void Extrapolator::vary(const Bytes& input, const Run& run) {
  std::vector<Quantity> quantities = quantities_of(bench_, input, run);
  if (quantities.empty()) return;
  std::ranges::stable_sort(quantities, std::greater(), &Quantity::position);
  quantities.resize(std::min(quantities.size(), most_quantities));
  Comparisons before = bench_.run(input, Record::comparisons).comparisons;
  if (block_ != no_id) {
    const Block& block = bench_.program.blocks[block_];
    std::erase_if(before, [&](const auto& each) {
      return each.second.at < block.first || each.second.at > block.last;
    });
  }
  for (const Quantity& quantity : quantities) vary_one(quantity, before);
}

std::optional<Extrapolator::Comparisons> Extrapolator::run_changed(const Quantity& quantity,
                                                                   long double change) {
  const auto [known, is_new] = known_.try_emplace(change);
  if (!is_new || !bench_.has_time() || bench_.work() > work_limit_) return known->second;
  const std::optional<Bytes> input = quantity.changed_by(change);
  if (!input || input->size() > bench_.options.max_len) return std::nullopt;
  Run run = bench_.run(*input, Record::comparisons);
  observer_(*input, run, std::min(quantity.position, input->size()));
  return known->second = std::move(run.comparisons);
}

void Extrapolator::vary_one(const Quantity& quantity, const Comparisons& before) {
  known_.clear();
  work_limit_ = bench_.work() + work_per_quantity;
  std::vector<std::uint64_t> waiting;
  for (const auto& [key, comparison] : before) {
    if (!bench_.is_settled(comparison.at) && approaches_[comparison.at] < approaches_per_comparison &&
        pairs_.insert(Random(key).next() + quantity.key).second)
      waiting.push_back(key);
  }
  // A loop's first turn may add nothing, and a larger value may be too large for a check that comes earlier.
  for (const long double step : {2, 1, -1}) {
    const auto after = waiting.empty() ? std::nullopt : run_changed(quantity, step);
    if (!after) continue;
    std::erase_if(waiting, [&](std::uint64_t key) {
      const auto found = after->find(key);
      if (found != after->end() && found->second.as_signed != before.at(key).as_signed)
        approach(quantity, key, before.at(key), step, found->second);
      return found != after->end();
    });
  }
}

void Extrapolator::approach(const Quantity& quantity, std::uint64_t key, Comparison before, long double step,
                            Comparison after) {
  const Instruction& code = bench_.program.code[before.at];
  if (bench_.is_settled(before.at)) return;
  ++approaches_[before.at];
  std::vector<std::uint64_t> goals;
  if (code.op != Op::multiway) {
    goals.push_back(0);
  } else {
    for (const Case& each : bench_.program.cases[code.number]) {
      if (!bench_.is_covered(each.edge)) goals.push_back(each.value);
    }
  }
  bool has_met_all = true;
  for (const std::uint64_t goal : goals) {
    const long double signed_goal = signed_value(goal, code.from);
    const auto as_signed = [&](const Comparison& each) { return each.as_signed - signed_goal; };
    const auto as_unsigned = [&](const Comparison& each) { return each.as_unsigned - goal; };
    const bool has_met = follow_secant(quantity, key, as_signed, before, step, after);
    if (!follow_secant(quantity, key, as_unsigned, before, step, after) && !has_met) has_met_all = false;
  }
  if (has_met_all || sweeps_[before.at]++ >= sweeps_per_comparison) return;
  for (int change = 1; change <= longest_sweep && !bench_.is_settled(before.at); ++change) {
    run_changed(quantity, change);
    run_changed(quantity, -change);
  }
}

/// True if the distance has become zero. The changes on both sides are tried then too, for < and >.
bool Extrapolator::follow_secant(const Quantity& quantity, std::uint64_t key,
                                 const std::function<long double(const Comparison&)>& distance,
                                 Comparison before, long double step, Comparison after) {
  const bool has_fractions = quantity.has_fractions && bench_.program.code[before.at].op == Op::fcompare;
  long double x0 = 0, y0 = distance(before), x1 = step, y1 = distance(after);
  // The latest changes that gave a distance below zero and one above. Where the secant has not converged,
  // as on a curve, the goal is between them.
  std::optional<long double> below, above;
  (y0 < 0 ? below : above) = x0;
  for (unsigned n = 0; n < most_secant_steps + most_bisections && y1 != 0; ++n) {
    (y1 < 0 ? below : above) = x1;
    const bool is_secant = n < most_secant_steps && y1 != y0;
    if (!is_secant && !(below && above)) break;
    long double x = is_secant ? x1 - y1 * ((x1 - x0) / (y1 - y0)) : (*below + *above) / 2;
    if (below && above && (x - *below) * (x - *above) >= 0) x = (*below + *above) / 2;
    if (!has_fractions) x = std::round(x);
    if (x == x1 && below && above) x = std::round((*below + *above) / 2);
    if (x == x1) break;
    const auto comparisons = run_changed(quantity, x);
    // A comparison that has just been settled is no longer recorded.
    if (!comparisons || !comparisons->contains(key)) return bench_.is_settled(before.at);
    x0 = std::exchange(x1, x);
    y0 = std::exchange(y1, distance(comparisons->at(key)));
  }
  for (const long double nudge : {1.0L, -1.0L, small_fraction, -small_fraction}) {
    if (!bench_.is_settled(before.at) && (has_fractions || std::abs(nudge) == 1))
      run_changed(quantity, x1 + nudge);
  }
  return y1 == 0 || bench_.is_settled(before.at);
}

}  // namespace feeler::analysis
