#include "transports/injection/player.hpp"

#include <fmt/core.h>

namespace feeler::injection {
namespace {

constexpr Duration longest_full_queue = 1s, longest_boot = 3s, heartbeat_margin = 50ms;
constexpr unsigned measured_beats = 4, missed_beats = 3;

}  // namespace

void Player::hear_until(Time until, std::uint64_t enough_beats) {
  constexpr unsigned most_overdue = 4096;
  for (unsigned overdue = 0; overdue < most_overdue && beats_ < enough_beats;) {
    // Only a wait that ends with nothing to read shows silence: the host itself may have been held up.
    const bool watches = heartbeat_ && heartbeat_->timeout && !has_paused_;
    const Time due = watches ? last_beat_ + *heartbeat_->timeout : never;
    const Time asked = clock_.now();
    const auto frame = bus_.receive(std::min(until, due));
    if (frame && heartbeat_ && frame->id == heartbeat_->id) {
      last_beat_ = clock_.now();
      ++beats_;
    }
    if (!frame && asked >= due) has_paused_ = true;
    if (!frame && asked >= until) return;
    if (asked >= until) ++overdue;
  }
}

bool Player::await_heartbeat(Time deadline) {
  const auto hears_next = [&](Time by) {
    const std::uint64_t next = beats_ + 1;
    hear_until(by, next);
    return beats_ == next;
  };
  hear_until(clock_.now());
  if (!hears_next(deadline)) return false;
  Duration period{};
  for (unsigned i = 0; !heartbeat_->timeout && i < measured_beats; ++i) {
    const Time before = last_beat_;
    if (!hears_next(clock_.now() + longest_boot)) return false;
    period = std::max(period, last_beat_ - before);
  }
  if (!heartbeat_->timeout) heartbeat_->timeout = missed_beats * period + heartbeat_margin;
  return true;
}

LinkError Player::explain_silence() const {
  return {fmt::format("no cyclic frame with the id 0x{} comes on {}", heartbeat_->id.text(), bus_.name()),
          "check the ECU's power, the bit rate, and \"heartbeat\" under [frames]"};
}

void Player::send(const CanFrame& frame) {
  for (const Time deadline = clock_.now() + longest_full_queue; bus_.is_off() || !bus_.send(frame);) {
    if (clock_.now() >= deadline)
      throw LinkError(fmt::format("no node on {} acknowledges frames", bus_.name()),
                      "check the ECU's power and the wiring");
    hear_until(clock_.now() + 1ms);
  }
}

Pulse Player::play(const Script& script, Duration quiet) {
  last_beat_ = clock_.now();
  has_paused_ = false;
  Time due = clock_.now();
  for (const auto& [pause, frame] : script.frames) {
    due += pause;
    hear_until(due);
    send(frame);
  }
  hear_until(std::max(clock_.now(), bus_.drained_at()) + quiet);
  if (!heartbeat_) return Pulse::steady;
  // The first may have been on its way before the ECU went down.
  const std::uint64_t wanted = beats_ + 2;
  hear_until(clock_.now() + 2 * *heartbeat_->timeout + longest_boot, wanted);
  return beats_ < wanted ? Pulse::stopped : has_paused_ ? Pulse::paused : Pulse::steady;
}

std::string describe(const Script& script) {
  constexpr std::size_t most_shown = 8;
  std::string text;
  for (std::size_t i = 0; i < std::min(script.frames.size(), most_shown); ++i) {
    const CanFrame& frame = script.frames[i].frame;
    text += fmt::format("{}{}#{}", i == 0 ? "" : " ", frame.id.text(), to_hex(frame.data));
  }
  return script.frames.size() > most_shown ? fmt::format("{} ... {} frames", text, script.frames.size())
                                           : text;
}

}  // namespace feeler::injection
