// A device's guard and its rate limit. The Device screens each query with it, and lends it to the
// dialect, whose own set-up, probes and keep-alives must pass it too.
#pragma once

#include <algorithm>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "host/core/case.hpp"

namespace feeler {

class Gate {
 public:
  using Rule = std::function<bool(ByteView)>;

  /// With no rule, everything is allowed. `spacing` is the least time from one message to the next.
  Gate(Clock& clock, Rule rule, Duration spacing)
      : clock_(clock), rule_(std::move(rule)), spacing_(spacing) {}

  bool allows(ByteView message) const {
    return (!rule_ || rule_(message)) &&
           std::ranges::none_of(closed_, [&](const Bytes& start) { return message.starts_with(start); });
  }
  bool allows_all(const Sequence& messages) const {
    return std::ranges::all_of(messages, [&](ByteView message) { return allows(message); });
  }
  bool allows_everything() const { return !rule_ && closed_.empty(); }
  /// From now on, refuses inputs that start with these bytes, as when an ECU has warned of a lockout.
  void close_for(Bytes start) { closed_.push_back(std::move(start)); }

  /// The last call before a message goes onto the link. Throws UsageError if it is not allowed.
  void pass(ByteView message) {
    if (rule_ && !rule_(message)) {
      throw UsageError("the guard refuses the request " + to_hex(message, " "),
                       "allow it by name in the board file's [guard] table, if that is safe");
    }
    wait(1);
  }
  /// Waits until `count` messages may go. Idle time earns no burst.
  void wait(std::size_t count) {
    if (spacing_ == 0s) return;
    clock_.sleep_until(next_);
    next_ = std::max(next_, clock_.now()) + spacing_ * static_cast<Duration::rep>(count);
  }
  Duration spacing() const { return spacing_; }

 private:
  Clock& clock_;
  Rule rule_;
  Sequence closed_;
  Duration spacing_;
  Time next_{};
};

}  // namespace feeler
