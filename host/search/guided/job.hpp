// A step of the search that waits for the device: a coroutine that starts when it is awaited.
//
// Jobs take their arguments by reference, so the caller awaits each in the statement that makes it.
// GCC 12 destroys an aggregate twice if it is built inside a co_await expression: name it first.
#pragma once

#include <coroutine>
#include <optional>
#include <utility>

namespace feeler::guided {

template <class T>
struct JobResult {
  std::optional<T> value;
  void return_value(T result) { value = std::move(result); }
  T take() { return std::move(*value); }
};

template <>
struct JobResult<void> {
  void return_void() {}
  void take() {}
};

template <class T = void>
class [[nodiscard]] Job {
 public:
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;

  struct ResumeCaller : std::suspend_always {
    std::coroutine_handle<> await_suspend(Handle self) noexcept { return self.promise().caller; }
  };
  struct promise_type : JobResult<T> {
    std::coroutine_handle<> caller = std::noop_coroutine();
    Job get_return_object() { return Job(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    ResumeCaller final_suspend() noexcept { return {}; }
    void unhandled_exception() { throw; }
  };

  Job(Job&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Job& operator=(Job&&) = delete;
  ~Job() {
    if (handle_) handle_.destroy();
  }

  /// For a job that no other awaits.
  void start() { handle_.resume(); }
  bool done() const { return handle_.done(); }

  bool await_ready() const { return false; }
  Handle await_suspend(std::coroutine_handle<> caller) {
    handle_.promise().caller = caller;
    return handle_;
  }
  T await_resume() { return handle_.promise().take(); }

 private:
  explicit Job(Handle handle) : handle_(handle) {}
  Handle handle_;
};

}  // namespace feeler::guided
