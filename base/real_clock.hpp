// Real time, with the waits that only the operating system can end: descriptors and Ctrl-C.
#pragma once

#include "base/clock.hpp"

namespace feeler {

class RealClock final : public Clock {
 public:
  RealClock();
  ~RealClock() override;

  Time now() const override;

  /// True once the descriptor is ready or has failed; false at the deadline.
  bool wait_readable(int fd, Time deadline);
  bool wait_writable(int fd, Time deadline);

  /// From now on SIGINT, SIGTERM and SIGHUP call `action`, which must not wait.
  void on_interrupt(std::function<void()> action);

 private:
  void idle(Time until) override;

  struct Reactor;
  std::unique_ptr<Reactor> reactor_;
};

}  // namespace feeler
