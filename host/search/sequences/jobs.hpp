// The kinds of work in the sequence search. `work` is credited with each job's time and finds.
#pragma once

#include "host/search/sequences/search.hpp"

namespace feeler::sequences {

// In learning.cpp.

/// Runs the next seed step by step, and learns the states on its way.
Job<> study_seed(Search& search, Yield* work);
/// Tries a case that a search for single messages has found.
Job<> adopt(Search& search, Yield* work);
/// Learns where a message leads: the next that waits, or any that some state accepts.
Job<> follow(Search& search, Yield* work);
/// Sends a state the messages that it has not had, so that those which were blocked get another chance.
Job<> visit(Search& search, Yield* work);

// In messages.cpp.

/// Tries other lengths of the next new entry, and all values of each of its first bytes.
Job<> sweep_entry(Search& search, Yield* work);
/// Where the first byte alone changes nothing, tries it with all values of the second.
Job<> sweep_pairs(Search& search, Yield* work);
Job<> mutate_message(Search& search, Yield* work);
/// A query that varies the message at random.
Query variations_of(Search& search, Setup setup, const Input& message);

// In steps.cpp.

/// Inserts, drops, repeats, swaps, splices and changes the steps of a case.
Job<> mutate_sequence(Search& search, Yield* work);
/// Sends a step again and again, with its running counter, until the device turns it down.
Job<> repeat_step(Search& search, Yield* work);

// In carrying.cpp.

/// Puts parts of a reply into later messages.
Job<> carry_values(Search& search, Yield* work);

template <class Item>
Item take_first(std::deque<Item>& items) {
  Item first = std::move(items.front());
  items.pop_front();
  return first;
}

inline Sequence joined(Sequence steps, const Input& last) {
  steps.push_back(last);
  return steps;
}

}  // namespace feeler::sequences
