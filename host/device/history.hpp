// What a device has run since it booted, as far back as fits. Triage replays it.
#pragma once

#include <deque>
#include <unordered_set>

#include "host/core/query.hpp"

namespace feeler {

class History {
 public:
  void add(Query query);
  /// Remembers the inputs that the device accepted, which are the likeliest to have changed its state.
  void note_accepted(const Answer& answer);

  /// For a device whose past is not known.
  void assume_long() { executions_ = UINT32_MAX; }

  std::uint64_t executions() const { return executions_; }
  /// Oldest first.
  const std::deque<Query>& recent() const { return recent_; }
  /// Whether older queries have been dropped from recent().
  bool has_forgotten() const { return forgotten_; }
  /// The first distinct accepted inputs since the boot, each as a query.
  const std::vector<Query>& accepted() const { return accepted_; }

 private:
  std::deque<Query> recent_;
  std::size_t recent_bytes_ = 0;
  std::uint64_t executions_ = 0;
  bool forgotten_ = false;
  std::vector<Query> accepted_;
  std::unordered_set<std::uint64_t> accepted_hashes_;
};

}  // namespace feeler
