#include "host/campaign/distinct.hpp"

#include <utility>
#include "base/endian.hpp"

namespace feeler {

bool DistinctCounter::add(ByteView input) {
  constexpr std::size_t most_sampled = 1 << 16;
  const std::uint64_t hash = stable_hash(input);
  if (std::exchange(recent_[(hash >> 40) % recent_.size()], hash) == hash) return false;
  if (!is_sampled(hash)) return true;
  const bool is_new = keep(hash);
  if (sample_.size() > most_sampled) restore(one_byte(level_ + 1) + listed_);
  return is_new;
}

Bytes DistinctCounter::save() const { return one_byte(level_) + listed_; }

void DistinctCounter::restore(ByteView saved) {
  if (saved.empty() || byte_at(saved, 0) > 40) return;
  level_ = byte_at(saved, 0);
  sample_.clear();
  listed_.clear();
  for (std::size_t at = 1; at + 8 <= saved.size(); at += 8) {
    if (const auto hash = little_endian<std::uint64_t>(saved, at); is_sampled(hash)) keep(hash);
  }
}

bool DistinctCounter::keep(std::uint64_t hash) {
  const bool is_new = sample_.insert(hash).second;
  if (is_new) listed_ += little_endian_bytes(hash, sizeof hash);
  return is_new;
}

}  // namespace feeler
