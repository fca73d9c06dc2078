// The boards of one command. Each has a task of its own, which connects it, has a source of work
// drive it, and puts it in quarantine when it is lost. No board waits for another.
#pragma once

#include <list>

#include "host/device/device.hpp"

namespace feeler {

class PooledBoard {
 public:
  PooledBoard(Clock& clock, DeviceConfig config, std::size_t index)
      : device_(clock, std::move(config)), index_(index) {}

  Device& device() { return device_; }
  const Device& device() const { return device_; }
  const std::string& name() const { return device_.config().name; }
  std::size_t index() const { return index_; }

  bool is_connected() const { return is_connected_; }
  /// Whether it is still on its first attempt to connect.
  bool is_arriving() const { return !is_connected_ && quarantines_ == 0; }
  /// Why it is in quarantine, if it is.
  const std::optional<Error>& trouble() const { return trouble_; }
  Time retry_at() const { return retry_at_; }
  std::uint64_t quarantines() const { return quarantines_; }

 private:
  friend class BoardPool;

  Device device_;
  std::size_t index_;
  bool is_connected_ = false;
  std::optional<Error> trouble_;
  Time up_since_, retry_at_;
  Duration retry_after_{};
  std::uint64_t quarantines_ = 0;
};

/// Fuzzing, or a replay.
class WorkSource {
 public:
  virtual ~WorkSource() = default;
  /// Keeps a connected board busy until nothing is left for it. Throws LinkError if the board is lost.
  virtual void work(PooledBoard& board) = 0;
  /// The board is in quarantine now: take back the work that it had. Returns whether to try it again.
  /// `is_news` is false if it has only failed in the same way once more.
  virtual bool give_back(PooledBoard& board, bool is_news) = 0;
};

class BoardPool {
 public:
  explicit BoardPool(Clock& clock) : clock_(clock) {}

  PooledBoard& add(DeviceConfig config) {
    return boards_.emplace_back(clock_, std::move(config), boards_.size());
  }
  const std::list<PooledBoard>& boards() const { return boards_; }

  /// Sets every board to work, except those that a source has given up.
  void start(WorkSource& source);
  /// The first thing that a source has thrown, other than the loss of a board.
  std::exception_ptr failure() const { return failure_; }
  /// Waits until every board has run out of work, and then throws the failure.
  void join();
  /// Ends each task where it waits.
  void cancel() { tasks_.clear(); }

 private:
  void drive(PooledBoard& board, WorkSource& source);
  bool quarantine(PooledBoard& board, const Error& cause, WorkSource& source);

  Clock& clock_;
  std::list<PooledBoard> boards_;
  std::exception_ptr failure_;
  std::vector<Task> tasks_;
};

}  // namespace feeler
