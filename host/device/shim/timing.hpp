// How long to wait for the shim, learned from how long it has taken.
#pragma once

#include <algorithm>
#include <optional>

#include "host/device/dialect.hpp"

namespace feeler::shim {

class Timing {
 public:
  explicit Timing(std::optional<Duration> timeout) : timeout_(timeout) {}

  void set_link(Duration round_trip, Duration per_byte) {
    round_trip_ = round_trip;
    per_byte_ = per_byte;
  }
  void set_patience(unsigned factor) { patience_ = factor; }
  void set_habits(const Habits& habits) { habits_ = habits; }

  /// A request of `count` candidates had the device to itself for this long.
  void observe(Duration elapsed, std::size_t count) {
    Duration sample = std::max(elapsed - round_trip_, elapsed / 2) / static_cast<long>(count);
    // One request of slow inputs says little about the next.
    if (per_execution_) sample = std::min<Duration>(sample, 8 * *per_execution_ + 100us);
    // A short request is mostly link time, and says less.
    const long weight = count >= 16 ? 4 : 16;
    per_execution_ = per_execution_ ? *per_execution_ + (sample - *per_execution_) / weight : sample;
  }

  Duration round_trip() const { return round_trip_; }
  Duration per_byte() const { return per_byte_; }
  Duration per_execution() const { return per_execution_.value_or(25ms); }

  /// Requests stay short, so that a hang is noticed soon on a slow device too.
  std::size_t most_candidates() const {
    if (!per_execution_) return 1;
    const auto most =
        static_cast<std::size_t>(std::max<long>(1, 200ms / std::max<Duration>(per_execution(), 1us)));
    return std::min(most, habits_.longest_batch.value_or(most));
  }
  std::size_t most_in_flight(std::size_t slots) const { return habits_.longest_batch ? 1 : slots; }

  /// After this much silence a frame has probably been lost. Asking too early does no harm.
  Duration until_asking(std::size_t candidates, std::size_t bytes) const {
    return std::max<Duration>(2 * round_trip_, 5ms) + 2 * work(candidates, bytes);
  }

  /// After this much the device counts as hung.
  Duration until_hung(std::size_t candidates, std::size_t bytes) const {
    const Duration calibrated =
        per_execution_ ? (500ms + 10 * *per_execution_ + 2 * habits_.slowest_input) * patience_ : 3s;
    // The shim says nothing until a request has run, and any of its candidates may be a slow command.
    const Duration if_slow =
        habits_.hangs || candidates == 0 ? 0s : slow_command * static_cast<long>(candidates - 1);
    return timeout_.value_or(calibrated) + if_slow + 8 * round_trip_ + 4 * work(candidates, bytes);
  }

 private:
  /// A sweep of slower ones is cut short, and triage then runs its inputs one at a time.
  static constexpr Duration slow_command = 12ms;

  Duration work(std::size_t candidates, std::size_t bytes) const {
    return per_execution() * static_cast<long>(candidates) + per_byte_ * static_cast<long>(bytes);
  }

  std::optional<Duration> timeout_;
  Duration round_trip_ = 20ms;
  Duration per_byte_{};
  std::optional<Duration> per_execution_;
  unsigned patience_ = 1;
  Habits habits_;
};

}  // namespace feeler::shim
