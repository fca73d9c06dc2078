#include "host/device/history.hpp"

namespace feeler {
namespace {

/// About 5 s of sweeps at 115200 baud, or 8,000 single inputs.
constexpr std::size_t most_recent_bytes = 2 << 20;
constexpr std::size_t most_accepted = 2048;

std::size_t weight(const Query& query) {
  return sizeof query + query.prefix.size() + query.tail.size() + query.candidates.size() * sizeof(Bytes);
}

}  // namespace

void History::add(Query query) {
  executions_ += query.candidates.size();
  recent_bytes_ += weight(query);
  recent_.push_back(std::move(query));
  while (recent_bytes_ > most_recent_bytes && recent_.size() > 1) {
    recent_bytes_ -= weight(recent_.front());
    recent_.pop_front();
    forgotten_ = true;
  }
}

void History::note_accepted(const Answer& answer) {
  // One from each sweep, so that a sweep of harmless variants does not fill the list.
  for (std::size_t i = 0; i < answer.results.size() && accepted_.size() < most_accepted; ++i) {
    if (answer.results[i].outcome != Outcome::complete) continue;
    if (accepted_hashes_.insert(stable_hash(answer.query.input(i))).second) {
      accepted_.push_back(answer.query.subset({i}));
      return;
    }
  }
}

}  // namespace feeler
