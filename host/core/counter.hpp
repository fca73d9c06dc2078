// Judges a device's cycle counter by running inputs twice.
#pragma once

#include <cstdint>
#include <deque>
#include <unordered_map>

namespace feeler {

enum class CounterQuality : std::uint8_t {
  noise,        ///< one input's counts differ too much to say anything
  length_only,  ///< so far, inputs of one size have all had one count
  jittery,      ///< counts differ a little, or an interrupt spoils one now and then
  exact,
};

class CounterGauge {
 public:
  static constexpr unsigned exact_bits = 16;

  /// Two counts of one input.
  void add(std::size_t input_size, std::uint32_t first, std::uint32_t second);

  CounterQuality quality() const;
  bool is_useful() const { return quality() >= CounterQuality::jittery; }
  std::size_t pairs() const { return pairs_; }
  /// How far one input's counts lie apart, as a share of the count, interrupts aside.
  double jitter() const { return jitter_; }
  /// The leading bits of a count that mean something.
  unsigned precision() const { return precision_; }
  /// Counts of one input differ by no more than this, interrupts aside.
  std::uint32_t tolerance(std::uint32_t count) const;
  bool agree(std::uint32_t first, std::uint32_t second) const;

 private:
  struct Pair {
    std::uint32_t least, difference;
  };
  void measure();

  std::deque<Pair> recent_;
  std::unordered_map<std::size_t, std::uint32_t> count_by_size_;
  std::size_t pairs_ = 0, surprises_ = 0;
  double jitter_ = 0;
  unsigned precision_ = exact_bits;
  bool is_spoiled_ = false;
};

/// Equal for numbers whose leading `bits` bits are equal and in the same place.
std::uint32_t leading_bits(std::uint32_t value, unsigned bits);

}  // namespace feeler
