// The inputs that wait to be extended, in the order in which they get their turn.
//
// An input that covered a new edge founds a family, and goes first. Its descendants cover nothing
// new, but a parser reads a whole token in code that is long covered before it reaches the next new
// edge. So each family tries each branch outcome once for itself, and the families share the time.
#pragma once

#include <deque>
#include <optional>
#include <queue>
#include <vector>

#include "base/bytes.hpp"

namespace feeler::analysis {

struct Lead {
  Bytes input;
  std::size_t focus = 0;  ///< the bytes before this were settled by its ancestors
  std::uint32_t family = 0;
  bool is_founder = false;
  bool is_novel = false;   ///< no input of any family took its last turn under the same calls
  bool is_forced = false;  ///< its last turn went against the path, so the bytes after it may no longer fit
};

class Frontier {
 public:
  /// Among founders, the rarest goes first.
  void found_family(Bytes input, std::size_t focus, double rarity);
  void add(Lead lead);
  std::optional<Lead> take();
  /// Whether anything waits that goes before the families' own searches.
  bool has_urgent() const { return !founders_.empty() || !novel_.empty(); }

  /// Every founder waits again, with all of its bytes in focus.
  void start_again();

  std::size_t family_count() const { return families_.size(); }
  const Lead& founder_of(std::size_t family) const { return families_[family].founder; }

 private:
  struct Family {
    Lead founder;
    std::deque<Lead> waiting;
    std::int64_t turns = 0;
  };

  std::deque<Family> families_;
  std::priority_queue<std::pair<double, std::uint32_t>> founders_;
  std::deque<Lead> novel_;
  /// Families with leads: the one with the fewest turns on top, and of those the youngest.
  std::priority_queue<std::pair<std::int64_t, std::uint32_t>> turns_;
  std::size_t bytes_ = 0;  ///< roughly, in all leads that wait
};

}  // namespace feeler::analysis
