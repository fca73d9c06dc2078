// Counts distinct inputs in bounded memory.
#pragma once

#include <unordered_set>
#include <vector>

#include "base/bytes.hpp"

namespace feeler {

/// Exact up to 65,536. Beyond that it keeps an ever smaller sample of the hashes, and is within
/// about 1%.
class DistinctCounter {
 public:
  /// False if the input has surely been added before.
  bool add(ByteView input);
  std::uint64_t count() const { return std::uint64_t{sample_.size()} << level_; }

  Bytes save() const;
  void restore(ByteView saved);

 private:
  bool is_sampled(std::uint64_t hash) const { return (hash & ((std::uint64_t{1} << level_) - 1)) == 0; }
  bool keep(std::uint64_t hash);

  unsigned level_ = 0;
  std::unordered_set<std::uint64_t> sample_;
  Bytes listed_;  ///< the sample as it is saved, since walking the set at every checkpoint is slow
  std::vector<std::uint64_t> recent_ = std::vector<std::uint64_t>(1 << 18);
};

}  // namespace feeler
