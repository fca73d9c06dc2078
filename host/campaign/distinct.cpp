#include "host/campaign/distinct.hpp"

#include <utility>
#include "base/endian.hpp"

namespace feeler {

bool DistinctCounter::add(ByteView input) {
  constexpr std::size_t most_sampled = 1 << 16;
  const std::uint64_t hash = stable_hash(input);
  if (std::exchange(recent_[(hash >> 40) % recent_.size()], hash) == hash) return false;
  if (!is_sampled(hash)) return true;
  const bool is_new = sample_.insert(hash).second;
  if (sample_.size() > most_sampled) {
    ++level_;
    std::erase_if(sample_, [this](std::uint64_t kept) { return !is_sampled(kept); });
  }
  return is_new;
}

Bytes DistinctCounter::save() const {
  Bytes saved = one_byte(level_);
  for (const std::uint64_t hash : sample_) saved += little_endian_bytes(hash, sizeof hash);
  return saved;
}

void DistinctCounter::restore(ByteView saved) {
  if (saved.empty() || byte_at(saved, 0) > 40) return;
  level_ = byte_at(saved, 0);
  for (std::size_t at = 1; at + 8 <= saved.size(); at += 8)
    sample_.insert(little_endian<std::uint64_t>(saved, at));
}

}  // namespace feeler
