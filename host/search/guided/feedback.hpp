// The one place that decides whether something is new. Each signal turns an observation into a key,
// and a key that has not been seen gives the observation that signal's novelty.
#pragma once

#include <boost/container/small_vector.hpp>

#include "host/search/guided/observation.hpp"
#include "host/search/guided/seen.hpp"

namespace feeler::guided {

/// Newest first. Campaigns store the numbers.
enum class Novelty : std::uint8_t { high, medium, low, none };

/// Keys are remembered in several sets, so that a flood of one kind does not push out the others.
enum class Memory : std::uint8_t { paths, places, executions };

/// What one signal makes of an observation.
struct Feature {
  std::uint64_t key;
  Novelty novelty;
  Memory memory;
  bool is_new;
};
using Features = boost::container::small_vector<Feature, 6>;

class Feedback {
 public:
  /// Grades the observation, and remembers it.
  Novelty observe(const Observation& observation);
  /// What observe() would say.
  Novelty foresee(const Observation& observation) const;

  /// As observe() and foresee(), signal by signal.
  Features record(const Observation& observation);
  Features features(const Observation& observation) const;

  Seen& memory(Memory which) { return memories_[static_cast<std::size_t>(which)]; }
  const Seen& memory(Memory which) const { return memories_[static_cast<std::size_t>(which)]; }

 private:
  std::array<Seen, 3> memories_;
};

}  // namespace feeler::guided
