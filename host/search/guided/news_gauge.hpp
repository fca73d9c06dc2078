// Keeps the news that a filtering device reports within what a slow link can carry.
#pragma once

#include <algorithm>

#include "host/search/guided/tuning.hpp"

namespace feeler::guided {

/// The finer results are told apart, the more of them are news. At level 0 only verdicts and details are
/// compared, at level 1 offsets too, and each level above that adds a leading bit of the cycle count.
class NewsGauge {
 public:
  bool wants_offsets() const { return level_ >= 1; }
  unsigned cycle_bits() const { return level_ < 2 ? 0 : static_cast<unsigned>(level_) - 1; }

  /// `load` is the time that a batch's news took the link, over the time that the batch took the device.
  void note(double load) {
    const double step = std::max(1 - load / tuning::news_load, -tuning::steepest_fall);
    level_ = std::clamp(level_ + tuning::news_level_step * step, 0.0, top);
  }

 private:
  static constexpr double top = tuning::slow_link_cycle_bits + 1.99;
  double level_ = top;
};

}  // namespace feeler::guided
