#include "base/clock.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <deque>
#include <map>
#include <optional>
#include <stdexcept>
#include <utility>

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>
#endif

namespace feeler {
namespace {

constexpr std::size_t stack_size = 2 << 20;

/// The C++ runtime keeps the exceptions being handled per thread (Itanium ABI, section 2.2.2).
/// A task may wait inside a catch block or a destructor, so each needs its own.
struct ExceptionState {
  void* caught = nullptr;
  unsigned uncaught = 0;

  void swap_with_thread() { std::swap(*this, *reinterpret_cast<ExceptionState*>(abi::__cxa_get_globals())); }
};

/// Where a stack lies. AddressSanitizer must be told of every switch.
struct StackBounds {
  const void* bottom = nullptr;
  std::size_t size = 0;
};

#if defined(__SANITIZE_ADDRESS__)
void before_switch(void** token, StackBounds to) {
  __sanitizer_start_switch_fiber(token, to.bottom, to.size);
}
void after_switch(void* token, StackBounds* from) {
  __sanitizer_finish_switch_fiber(token, &from->bottom, &from->size);
}
void forget_stack(StackBounds stack) { __asan_unpoison_memory_region(stack.bottom, stack.size); }
#else
void before_switch(void** /*token*/, StackBounds /*to*/) {}
void after_switch(void* /*token*/, StackBounds* /*from*/) {}
void forget_stack(StackBounds /*stack*/) {}
#endif

using Timers = std::multimap<Time, Fiber*>;

}  // namespace

struct Fiber {
  explicit Fiber(Clock& owner) : clock(owner), ended(owner) {}

  Clock& clock;
  Signal ended;
  /// Its own context while it waits, and the main stack's while it runs.
  boost::context::fiber other_side;
  StackBounds stack;
  ExceptionState exceptions;
  std::optional<Timers::iterator> timer;
  std::exception_ptr error;
  bool waiting = false;
  bool notified = false;
  bool cancelled = false;
  bool done = false;
};

/// Runs on the main stack, whenever that waits.
struct Clock::Scheduler {
  explicit Scheduler(Clock& owner) : clock(owner), main(owner) {}

  void wake(Fiber& fiber) {
    if (!std::exchange(fiber.waiting, false)) return;
    if (fiber.timer) timers.erase(*std::exchange(fiber.timer, std::nullopt));
    ready.push_back(&fiber);
  }

  void suspend(Time deadline) {
    Fiber& self = *current;
    if (!self.cancelled) {
      self.waiting = true;
      if (deadline != never) self.timer = timers.emplace(deadline, &self);
      if (&self == &main) {
        run_others();
      } else {
        switch_sides(self, main.stack, &main.stack);
      }
    }
    // A destructor that waits must not have an exception thrown through it.
    if (self.cancelled && std::uncaught_exceptions() == 0) {
      self.cancelled = false;
      throw Cancelled();
    }
  }

  void run_others() {
    for (;;) {
      while (ready.empty()) {
        clock.idle(timers.empty() ? never : timers.begin()->first);
        const Time now = clock.now();
        while (!timers.empty() && timers.begin()->first <= now) wake(*timers.begin()->second);
      }
      Fiber& next = *ready.front();
      ready.pop_front();
      if (&next == &main) return;
      current = &next;
      next.exceptions.swap_with_thread();
      switch_sides(next, next.stack, &next.stack);
      next.exceptions.swap_with_thread();
      current = &main;
      if (next.done) forget_stack(next.stack);
    }
  }

  static void switch_sides(Fiber& fiber, StackBounds to, StackBounds* returned_from) {
    void* token = nullptr;
    before_switch(&token, to);
    auto resumed = std::move(fiber.other_side).resume();
    after_switch(token, returned_from);
    fiber.other_side = std::move(resumed);
  }

  boost::context::fiber run_body(Fiber& self, std::function<void()>& body, boost::context::fiber&& caller) {
    after_switch(nullptr, &main.stack);
    self.other_side = std::move(caller);
    try {
      if (!self.cancelled) std::exchange(body, nullptr)();
    } catch (const Cancelled&) {
      self.error = nullptr;
    } catch (...) {
      self.error = std::current_exception();
    }
    self.done = true;
    self.ended.notify();
    before_switch(nullptr, main.stack);
    return std::move(self.other_side);
  }

  Clock& clock;
  Fiber main;
  Fiber* current = &main;
  std::deque<Fiber*> ready;
  Timers timers;
};

Clock::Clock() : scheduler_(std::make_unique<Scheduler>(*this)) {}
Clock::~Clock() = default;

void Clock::sleep_until(Time time) { scheduler_->suspend(time); }

Task Clock::spawn(std::function<void()> body) {
  Task task;
  task.fiber_ = std::make_unique<Fiber>(*this);
  Fiber& fiber = *task.fiber_;
  boost::context::protected_fixedsize_stack allocator(stack_size);
  const auto stack = allocator.allocate();
  fiber.stack = {static_cast<char*>(stack.sp) - stack.size, stack.size};
  fiber.other_side = boost::context::fiber(
      std::allocator_arg, boost::context::preallocated(stack.sp, stack.size, stack), allocator,
      [this, &fiber, body = std::move(body)](boost::context::fiber&& caller) mutable {
        return scheduler_->run_body(fiber, body, std::move(caller));
      });
  scheduler_->ready.push_back(&fiber);
  return task;
}

void SimulatedClock::idle(Time until) {
  if (until == never) throw std::logic_error("deadlock: every task waits with no deadline");
  now_ = std::max(now_, until);
}

bool Signal::wait_until(Time deadline) {
  Fiber* self = clock_.scheduler_->current;
  self->notified = false;
  waiting_.push_back(self);
  try {
    clock_.scheduler_->suspend(deadline);
  } catch (...) {
    std::erase(waiting_, self);
    throw;
  }
  if (!self->notified) std::erase(waiting_, self);
  return self->notified;
}

void Signal::notify() {
  for (Fiber* fiber : waiting_) {
    fiber->notified = true;
    clock_.scheduler_->wake(*fiber);
  }
  waiting_.clear();
}

Task::Task() = default;
Task::Task(Task&& other) noexcept = default;

Task& Task::operator=(Task&& other) noexcept {
  const Task previous(std::move(*this));
  fiber_ = std::move(other.fiber_);
  return *this;
}

// Waiting throws only to cancel, and the waiter's own cancellation is put off until afterwards.
Task::~Task() {
  if (done()) return;
  auto& scheduler = *fiber_->clock.scheduler_;
  fiber_->cancelled = true;
  scheduler.wake(*fiber_);
  Fiber& waiter = *scheduler.current;
  bool waiter_cancelled = false;
  while (!fiber_->done) {
    waiter_cancelled |= std::exchange(waiter.cancelled, false);
    try {
      fiber_->ended.wait_until(never);
    } catch (const Cancelled&) {
      waiter_cancelled = true;
    }
  }
  waiter.cancelled |= waiter_cancelled;
}

bool Task::done() const { return !fiber_ || fiber_->done; }

void Task::join() {
  while (!done()) fiber_->ended.wait_until(never);
  if (fiber_ && fiber_->error) std::rethrow_exception(std::exchange(fiber_->error, nullptr));
}

}  // namespace feeler
