// Seeded random numbers that are the same with every compiler and library, which those of
// <random>'s distributions are not.
#pragma once

#include <cstdint>
#include <iterator>
#include <utility>

namespace feeler {

/// SplitMix64. Its whole state is one word: Random(r.state()) carries on where r stands.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }
  /// In [0, bound); the bound must be positive.
  std::size_t below(std::size_t bound) { return next() % bound; }
  /// In [0, 1).
  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  bool chance(double probability) { return fraction() < probability; }

  template <class Range>
  auto& pick(Range& range) {
    return range[below(std::size(range))];
  }
  template <class Range>
  void shuffle(Range& range) {
    for (std::size_t n = std::size(range); n > 1; --n) std::swap(range[n - 1], range[below(n)]);
  }

  std::uint64_t state() const { return state_; }

 private:
  std::uint64_t state_;
};

}  // namespace feeler
