#include "host/cover/rotation.hpp"

#include <utility>

namespace feeler {

Rotation::Rotation(const BlockGraph& graph, std::size_t breakpoints)
    : graph_(graph), breakpoints_(breakpoints) {
  for (const ElfSymbol& function : graph.functions) {
    if (known_.insert(function.span.start).second) waiting_.push_back(function.span.start);
  }
  fill();
  armed_late_.clear();
}

void Rotation::fill() {
  for (; !waiting_.empty() && armed_.size() < breakpoints_; waiting_.pop_front()) {
    armed_.insert(waiting_.front());
    // Until some block has had to wait, each gets its breakpoint before it can first be reached.
    if (has_waited_) armed_late_.insert(waiting_.front());
  }
  has_waited_ |= !waiting_.empty();
}

void Rotation::hit(std::uint32_t address) {
  armed_.erase(address);
  armed_late_.erase(address);
  reached_.insert(address);
  // One of these runs next, so they go first.
  for (const std::uint32_t next : graph_.blocks.at(address).successors) {
    if (known_.insert(next).second) waiting_.push_front(next);
  }
  fill();
}

bool Rotation::end_pass() {
  armed_ = std::exchange(armed_late_, {});
  fill();
  armed_late_.clear();
  return !armed_.empty();
}

}  // namespace feeler
