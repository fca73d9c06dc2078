// A CAN bus in memory, with faults for a test to inject.
#pragma once

#include "base/clock.hpp"
#include "transports/can/bus.hpp"

namespace feeler::test {

/// One node's view of a bus. `on_send` decides what becomes of its frames.
class Node final : public CanBus {
 public:
  explicit Node(Clock& clock) : clock_(clock), arrived_(clock) {}

  std::string name() const override { return "can9"; }
  bool is_off() const override { return clock_.now() < off_until; }

  bool send(const CanFrame& frame) override {
    if (clock_.now() < full_until) return false;
    sent.emplace_back(clock_.now(), frame);
    on_send(frame);
    return true;
  }

  std::optional<CanFrame> receive(Time deadline) override {
    while (inbox_.empty() || inbox_.begin()->first > clock_.now()) {
      if (clock_.now() >= deadline) return std::nullopt;
      arrived_.wait_until(inbox_.empty() ? deadline : std::min(deadline, inbox_.begin()->first));
    }
    return inbox_.extract(inbox_.begin()).mapped();
  }

  void deliver(const CanFrame& frame, Duration delay = 250us) {
    inbox_.emplace(clock_.now() + delay, frame);
    arrived_.notify();
  }

  std::function<void(const CanFrame&)> on_send = [](const CanFrame&) {};
  std::vector<std::pair<Time, CanFrame>> sent;
  Time full_until, off_until;

 private:
  Clock& clock_;
  std::multimap<Time, CanFrame> inbox_;
  Signal arrived_;
};

}  // namespace feeler::test
