// Delta debugging: makes a list smaller while it still has some property.
#pragma once

#include <algorithm>
#include <cstddef>

namespace feeler {

/// Removes ever smaller runs of items, but never the last `keep_at_least`. `holds` is true of
/// `items` at the start, and stays so. `has_budget` ends the work early.
template <class List, class Holds, class HasBudget>
void shrink(List& items, std::size_t keep_at_least, const Holds& holds, const HasBudget& has_budget) {
  for (std::size_t run = std::max<std::size_t>((items.size() + 1) / 2, 1); has_budget();) {
    bool removed = false;
    for (std::size_t at = 0; at < items.size() && has_budget();) {
      const std::size_t count = std::min(run, items.size() - at);
      List smaller = items;
      smaller.erase(smaller.begin() + static_cast<long>(at), smaller.begin() + static_cast<long>(at + count));
      if (smaller.size() >= keep_at_least && holds(smaller)) {
        items = std::move(smaller);
        removed = true;
      } else {
        at += count;
      }
    }
    if (run == 1 && !removed) return;
    run = std::max<std::size_t>((std::min(run, items.size()) + 1) / 2, 1);
  }
}

}  // namespace feeler
