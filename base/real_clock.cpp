#include "base/real_clock.hpp"

#include <fcntl.h>

#include <csignal>
#include <utility>
// Boost 1.74's Asio needs <utility> first.
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

namespace feeler {

namespace asio = boost::asio;

struct RealClock::Reactor {
  bool wait(Clock& clock, int fd, asio::posix::descriptor_base::wait_type event, Time deadline) {
    // A duplicate, so that one task can wait to read while another waits to write.
    asio::posix::stream_descriptor descriptor(io, ::fcntl(fd, F_DUPFD_CLOEXEC, 0));
    const auto ready = std::make_shared<Signal>(clock);
    descriptor.async_wait(event, [ready](const boost::system::error_code&) { ready->notify(); });
    // Closing alone would leave the duplicate registered, since the original stays open.
    const std::unique_ptr<asio::posix::stream_descriptor, void (*)(asio::posix::stream_descriptor*)> release(
        &descriptor, [](auto* open) { ::close(open->release()); });
    return ready->wait_until(deadline);
  }

  void await_interrupt() {
    signals.async_wait([this](const boost::system::error_code& error, int) {
      if (error) return;
      interrupt_action();
      await_interrupt();
    });
  }

  asio::io_context io{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running{io.get_executor()};
  asio::steady_timer timer{io};
  asio::signal_set signals{io};
  std::function<void()> interrupt_action;
};

RealClock::RealClock() : reactor_(std::make_unique<Reactor>()) {}
RealClock::~RealClock() = default;

Time RealClock::now() const { return std::chrono::steady_clock::now(); }

bool RealClock::wait_readable(int fd, Time deadline) {
  return reactor_->wait(*this, fd, asio::posix::descriptor_base::wait_read, deadline);
}

bool RealClock::wait_writable(int fd, Time deadline) {
  return reactor_->wait(*this, fd, asio::posix::descriptor_base::wait_write, deadline);
}

void RealClock::on_interrupt(std::function<void()> action) {
  const bool first = !reactor_->interrupt_action;
  reactor_->interrupt_action = std::move(action);
  if (!first) return;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // Under nohup, SIGHUP is ignored on purpose.
    struct sigaction before{};
    ::sigaction(number, nullptr, &before);
    if (number != SIGHUP || before.sa_handler != SIG_IGN) reactor_->signals.add(number);
  }
  reactor_->await_interrupt();
}

void RealClock::idle(Time until) {
  if (until > now()) {
    // A timer is exact to microseconds, which run_one_until() is not.
    if (reactor_->timer.expiry() != until) {
      reactor_->timer.expires_at(until);
      reactor_->timer.async_wait([](const boost::system::error_code&) {});
    }
    reactor_->io.run_one();
  }
  // Data that has come counts before a deadline that has passed, however late the host woke.
  reactor_->io.poll();
}

}  // namespace feeler
