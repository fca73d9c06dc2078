// What queries cost a stateful device, and what the time that was spent has yielded. Times are in seconds.
#pragma once

#include "host/core/device_info.hpp"

namespace feeler::sequences {

struct Yield {
  double finds = 0, seconds = 0;

  /// Finds for each second. What has had no time yet counts as one find in `unit`.
  double rate(double unit) const { return (1 + finds) / (unit + seconds); }
};

class CostModel {
 public:
  explicit CostModel(const DeviceInfo& device) : device_(device) {}

  /// The time that the query will take, apart from a restart. It is counted towards is_link_bound().
  double note_query(const Query& query);
  /// The time that only the answer shows: that of a restart, and of faults.
  double note_answer(const Answer& answer);

  /// Whether the device has lately been waiting for the link.
  bool is_link_bound() const;
  /// Of going back to the start, as last measured. Zero for a device that does so by itself.
  double restart() const { return restart_; }
  /// Of a small query, from the start.
  double unit() const;
  /// How many candidates make a query worth its fixed cost.
  std::size_t batch() const;
  /// Whether the device can keep this case, so that it does not cross the link message by message.
  bool fits(const Setup& setup, std::size_t message_size) const;

 private:
  double run_time(std::size_t size) const;
  double round_trip(std::size_t size) const;

  const DeviceInfo& device_;
  double restart_ = 0, recent_link_ = 0, recent_run_ = 0;
};

std::size_t size_of(const Sequence& messages);

}  // namespace feeler::sequences
