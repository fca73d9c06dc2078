// A bounded set of hashes, which forgets the oldest to make room.
#pragma once

#include <cstdint>
#include <deque>
#include <unordered_set>

namespace feeler::guided {

class Seen {
 public:
  static constexpr std::size_t limit = 1 << 17;

  bool contains(std::uint64_t key) const { return set_.contains(key); }
  /// False if it was there.
  bool insert(std::uint64_t key) {
    if (!set_.insert(key).second) return false;
    keys_.push_back(key);
    if (keys_.size() > limit) set_.erase(keys_.front()), keys_.pop_front();
    return true;
  }
  /// The oldest first.
  const std::deque<std::uint64_t>& keys() const { return keys_; }
  bool is_full() const { return keys_.size() == limit; }

 private:
  std::unordered_set<std::uint64_t> set_;
  std::deque<std::uint64_t> keys_;
};

}  // namespace feeler::guided
