// Runs jobs side by side: hands out their queries, wakes each with its answer, and keeps account of
// the device time that each kind of work has had.
#pragma once

#include <deque>
#include <list>
#include <map>
#include <unordered_map>

#include "host/core/device_info.hpp"
#include "host/search/guided/job.hpp"
#include "host/search/guided/tuning.hpp"

namespace feeler::guided {

/// An index into the table of the kinds of work.
using Work = std::size_t;

class Exchange {
 public:
  explicit Exchange(const DeviceInfo& device, Pace pace = tuning::sparing_pace);

  struct Waiter {
    Exchange& exchange;
    Query query;
    const Answer* answer = nullptr;

    bool await_ready() const { return false; }
    void await_suspend(std::coroutine_handle<> job) { exchange.post(*this, job); }
    /// Valid until the job next waits.
    const Answer& await_resume() const { return *answer; }
  };

  void start(Work work, Job<> job);

  bool has_query(Work work) const;
  /// The oldest query that waits to be sent, of this work if one is named.
  std::optional<Query> next(std::optional<Work> work = {});
  void take(const Answer& answer);
  void take_back(const Query& query);

  /// Seconds for `count` candidates that take `list_size` bytes to list, around `size` other bytes.
  double cost(std::size_t size, std::size_t count, std::size_t list_size) const;
  double cost_of(const Query& query) const { return cost_of(load_of(query)); }
  /// How many inputs of `size` bytes the device runs while a query of `sent` bytes crosses the link.
  double runs_while_sending(std::size_t size, std::size_t sent) const {
    return link_time(sent) / run_time(size);
  }
  /// How many bytes cross the link while the device runs an input of `size` bytes.
  double bytes_while_running(std::size_t size) const { return run_time(size) / to_seconds(costs_.per_byte); }
  /// Whether the queries in flight leave the device waiting for the link.
  bool is_link_bound() const;
  /// Whether the device has been waiting for the link, and could run such a sweep while it waits.
  bool has_time_to_spare(std::size_t size, std::size_t count) const;
  /// Seconds that the work has taken, its faults included, since the caller last cleared them.
  double& spent(Work work) { return accounts_[work].spent; }
  /// Whether the work's faults have lately cost so much that it should not fill idle time.
  bool is_resting(Work work) { return accounts_[work].rest_end > seconds_; }

 private:
  /// Seconds that a query takes of the link, and of the device.
  struct Load {
    double link, run;
  };
  struct Running {
    Work work;
    Job<> job;
  };
  struct Waiting {
    Waiter* waiter;
    std::coroutine_handle<> handle;
    std::list<Running>::iterator owner;
    Load load;
    bool is_sent = false;
  };
  struct Account {
    double spent = 0, rest_end = 0;
  };

  void post(Waiter& waiter, std::coroutine_handle<> job);
  Work work_of(const Query& query) const { return waiting_.at(query.id).owner->work; }
  double link_time(std::size_t bytes) const;
  double run_time(std::size_t size) const;
  Load load_of(const Query& query) const;
  double cost_of(Load load) const;

  Costs costs_;
  Pace pace_;
  bool sweeps_, assist_;
  std::size_t in_flight_;
  double recent_link_ = 0, recent_run_ = 0;  ///< seconds for each query, as moving averages
  std::list<Running> jobs_;
  std::list<Running>::iterator current_;
  std::deque<Query> ready_;
  std::map<std::uint64_t, Waiting> waiting_;
  std::uint64_t last_id_ = 0;
  std::unordered_map<Work, Account> accounts_;
  double seconds_ = 0;  ///< of all answered queries, by the stated costs
};

}  // namespace feeler::guided
