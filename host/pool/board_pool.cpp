#include "host/pool/board_pool.hpp"

#include <algorithm>

namespace feeler {
namespace {

/// The wait in quarantine doubles up to this many times the first.
constexpr long longest_retry = 32;

}  // namespace

void BoardPool::start(WorkSource& source) {
  for (PooledBoard& board : boards_) {
    if (board.trouble_) continue;
    tasks_.push_back(clock_.spawn([this, &board, &source] {
      try {
        drive(board, source);
      } catch (const std::exception&) {
        if (!failure_) failure_ = std::current_exception();
      }
    }));
  }
}

void BoardPool::join() {
  for (Task& task : tasks_) task.join();
  tasks_.clear();
  if (failure_) std::rethrow_exception(failure_);
}

void BoardPool::drive(PooledBoard& board, WorkSource& source) {
  for (;; clock_.sleep_until(board.retry_at_)) {
    std::optional<Error> loss;
    try {
      if (!board.is_connected_) {
        board.device_.connect();
        board.is_connected_ = true;
        board.trouble_.reset();
        board.up_since_ = clock_.now();
      }
      return source.work(board);
    } catch (const Error& error) {
      // One board's wrong settings must not end the work of the others.
      if (board.is_connected_ && error.status() != ExitStatus::link) throw;
      loss = error;
    }
    if (!quarantine(board, *loss, source)) return;
  }
}

bool BoardPool::quarantine(PooledBoard& board, const Error& cause, WorkSource& source) {
  const Duration first = board.device_.config().retry;
  const bool was_healthy = board.is_connected_ && clock_.now() - board.up_since_ > longest_retry * first;
  board.retry_after_ = was_healthy ? first : std::clamp(2 * board.retry_after_, first, longest_retry * first);
  board.retry_at_ = clock_.now() + board.retry_after_;
  const bool is_news = !board.trouble_ || std::string_view(board.trouble_->what()) != cause.what();
  board.quarantines_ += board.trouble_ ? 0 : 1;
  board.trouble_ = cause;
  board.is_connected_ = false;
  const bool may_return = source.give_back(board, is_news);
  board.device_.disconnect();
  return may_return;
}

}  // namespace feeler
