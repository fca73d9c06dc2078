// Solves comparisons whose operands have no formula over the input: a string's length, a loop's total, a
// number that was read digit by digit through branches. It changes a quantity of the input a little, sees how
// far the operands move, and works out the change that makes them meet.
#pragma once

#include <unordered_set>

#include "analysis/concolic/quantities.hpp"

namespace feeler::analysis {

class Extrapolator {
 public:
  /// Gets each input that is tried, its run, and the position of the change.
  using Observer = std::function<void(const Bytes&, const Run&, std::size_t)>;

  Extrapolator(Workbench& bench, Observer observer) : bench_(bench), observer_(std::move(observer)) {}

  /// From now on only the comparisons of this block count.
  void aim_at(BlockId block) { block_ = block; }
  /// `run` is that of `input`, with its decisions. A pair of a quantity and a comparison is tried once.
  void vary(const Bytes& input, const Run& run);
  /// Every pair may be tried again.
  void start_again();

 private:
  using Comparisons = std::map<std::uint64_t, Comparison>;

  std::optional<Comparisons> run_changed(const Quantity& quantity, long double change);
  void vary_one(const Quantity& quantity, const Comparisons& before);
  void approach(const Quantity& quantity, std::uint64_t key, Comparison before, long double step,
                Comparison after);
  bool follow_secant(const Quantity& quantity, std::uint64_t key,
                     const std::function<long double(const Comparison&)>& distance, Comparison before,
                     long double step, Comparison after);

  Workbench& bench_;
  Observer observer_;
  BlockId block_ = no_id;
  std::unordered_set<std::uint64_t> pairs_;
  std::unordered_map<CodeId, unsigned> approaches_, sweeps_;
  std::map<long double, std::optional<Comparisons>> known_;  ///< for the current quantity, by change
  std::uint64_t work_limit_ = 0;                             ///< likewise
};

}  // namespace feeler::analysis
