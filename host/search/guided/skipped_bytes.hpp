// Learns the byte values that a skip rule covers wherever they stand, so that little is built on them.
#pragma once

#include <algorithm>

#include "host/core/query.hpp"
#include "host/search/guided/tuning.hpp"

namespace feeler::guided {

class SkippedBytes {
 public:
  void learn_from(const Answer& sweep) {
    // If nothing ran, the cause may lie in the rest of the input.
    if (std::ranges::none_of(sweep.results, is_verdict, &Result::outcome)) return;
    for (std::size_t i = 0; i < sweep.results.size(); ++i) {
      const Bytes& candidate = sweep.query.candidates[i];
      if (candidate.size() != 1) continue;
      std::size_t& times = times_in_a_row_[byte_at(candidate, 0)];
      if (sweep.results[i].outcome == Outcome::avoided) count_ += ++times == tuning::convincing_skips;
      if (is_verdict(sweep.results[i].outcome)) count_ -= std::exchange(times, 0) >= tuning::convincing_skips;
    }
  }

  /// Whether to pass over what holds this text. A rule may be wrong, so now and then the answer is no.
  bool shuns(ByteView text) {
    const auto is_skipped = [&](std::uint8_t byte) {
      return times_in_a_row_[byte] >= tuning::convincing_skips;
    };
    return are_many() && std::ranges::any_of(text, is_skipped) &&
           ++shunned_ % tuning::shunned_for_each_try != 0;
  }

  /// Whether most mutants would hold one.
  bool are_many() const { return count_ >= tuning::many_skipped_bytes; }

 private:
  std::array<std::size_t, 256> times_in_a_row_{};
  std::size_t count_ = 0, shunned_ = 0;
};

}  // namespace feeler::guided
