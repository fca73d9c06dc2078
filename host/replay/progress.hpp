// How far a replay has come: a bar that is redrawn on a terminal, and a line now and then elsewhere.
#pragma once

#include <cstdio>
#include <optional>

#include "base/terminal.hpp"
#include "base/time.hpp"

namespace feeler {

/// "[=====     ]  52%  520/1,000 inputs  173/s  3.0 s left  1 fault", at most `width` wide.
std::string progress_line(std::uint64_t done, std::optional<std::uint64_t> total, std::uint64_t faults,
                          Duration elapsed, std::size_t width);

class Progress {
 public:
  Progress(std::FILE* to, std::optional<std::uint64_t> total) : to_(to), total_(total), bar_(to) {}

  /// Call as often as you like.
  void show(std::uint64_t done, std::uint64_t faults, Duration elapsed);
  /// Clears the bar if this file shares the screen with it.
  void make_room_for(std::FILE* file);

 private:
  std::FILE* to_;
  std::optional<std::uint64_t> total_;
  LiveLines bar_;
  Duration last_shown_{};
};

}  // namespace feeler
