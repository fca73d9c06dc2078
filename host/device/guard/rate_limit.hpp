// Spaces out what is sent to a fragile device or a shared bus.
#pragma once

#include <algorithm>

#include "base/clock.hpp"

namespace feeler {

class RateLimit {
 public:
  /// `spacing` is the least time from one input to the next; zero for no limit.
  RateLimit(Clock& clock, Duration spacing) : clock_(clock), spacing_(spacing) {}

  /// Waits until `count` inputs may go. Idle time earns no burst.
  void wait(std::size_t count = 1) {
    if (spacing_ == Duration::zero()) return;
    clock_.sleep_until(next_);
    next_ = std::max(next_, clock_.now()) + spacing_ * static_cast<Duration::rep>(count);
  }

 private:
  Clock& clock_;
  Duration spacing_;
  Time next_{};
};

}  // namespace feeler
