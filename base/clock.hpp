// The injected clock, and the cooperative tasks that wait on it.
//
// Code that talks to a device is written as plain blocking calls with deadlines. Each board, peer
// or display is a task with its own stack; one runs at a time, and another gets its turn only when
// it waits. So nothing needs a lock, and the same code runs in real and in simulated time. The
// caller's own stack counts as a task, so any code may wait.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/time.hpp"

namespace feeler {

class Task;
class Signal;
struct Fiber;

class Clock {
 public:
  Clock();
  virtual ~Clock();
  Clock(const Clock&) = delete;
  Clock& operator=(const Clock&) = delete;

  virtual Time now() const = 0;

  void sleep_until(Time time);
  void sleep_for(Duration duration) { sleep_until(now() + duration); }
  /// Lets everything that is due run first.
  void yield() { sleep_until(now()); }

  /// `body` starts when the caller next waits.
  Task spawn(std::function<void()> body);

 protected:
  /// Called when no task can run. Returns at `until`, or sooner after notifying a Signal.
  virtual void idle(Time until) = 0;

 private:
  friend class Task;
  friend class Signal;
  struct Scheduler;
  std::unique_ptr<Scheduler> scheduler_;
};

/// Time that passes only while every task waits, and then at once. It starts at Time{}.
class SimulatedClock final : public Clock {
 public:
  Time now() const override { return now_; }

 private:
  void idle(Time until) override;
  Time now_;
};

/// Wakes the tasks that wait for it. It keeps no state: check the condition, then wait.
class Signal {
 public:
  explicit Signal(Clock& clock) : clock_(clock) {}
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;

  /// False if the deadline came first.
  bool wait_until(Time deadline);
  void notify();

 private:
  Clock& clock_;
  std::vector<Fiber*> waiting_;
};

/// Thrown once inside a task that is being cancelled, to unwind its stack. Let it pass.
struct Cancelled {};

/// Destroying a task cancels it and waits for its stack to unwind.
class Task {
 public:
  Task();
  Task(Task&& other) noexcept;
  Task& operator=(Task&& other) noexcept;
  ~Task();

  bool done() const;
  /// Waits for the end, and throws what the body threw.
  void join();

 private:
  friend class Clock;
  std::unique_ptr<Fiber> fiber_;
};

}  // namespace feeler
