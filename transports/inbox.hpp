// What has arrived and is not yet read. A peer that sends unasked cannot make it grow without end.
#pragma once

#include <deque>
#include <optional>

#include "transports/link.hpp"

namespace feeler {

/// The longest message that a channel receives, unless it is set to send longer ones.
inline constexpr std::size_t longest_received = 64 << 10;
/// A message that is this much behind its usual pace is dropped, however steadily it trickles in.
inline constexpr Duration longest_trickle = 30s;

template <class Item = Bytes>
class Inbox {
 public:
  /// When it is full the oldest item goes, which is counted in `faults`.
  explicit Inbox(FaultCounts& faults, std::size_t capacity = 256) : faults_(faults), capacity_(capacity) {}

  bool empty() const { return items_.empty(); }
  void clear() { items_.clear(); }

  void push(Item item) {
    if (items_.size() == capacity_) {
      items_.pop_front();
      ++faults_["unread messages"];
    }
    items_.push_back(std::move(item));
  }

  std::optional<Item> pop() {
    if (items_.empty()) return std::nullopt;
    Item item = std::move(items_.front());
    items_.pop_front();
    return item;
  }

 private:
  FaultCounts& faults_;
  std::size_t capacity_;
  std::deque<Item> items_;
};

}  // namespace feeler
