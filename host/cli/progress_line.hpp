// The progress of `discover` and `scan`: redrawn on a terminal, and a line now and then elsewhere.
#pragma once

#include "base/clock.hpp"
#include "base/terminal.hpp"

namespace feeler {

class ProgressLine {
 public:
  explicit ProgressLine(Clock& clock) : clock_(clock) {}

  /// Call as often as you like. The time left is estimated from the pace since the stage began.
  void show(const std::string& stage, std::uint64_t done, std::uint64_t total);
  /// A line that stays.
  void say(const std::string& text);
  void clear() { lines_.clear(); }

 private:
  Clock& clock_;
  LiveLines lines_{stderr};
  std::string stage_;
  Time began_{}, next_shown_{};
  std::uint64_t done_before_ = 0;
};

}  // namespace feeler
