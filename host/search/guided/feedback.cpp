#include "host/search/guided/feedback.hpp"

#include <algorithm>

#include "host/search/guided/signals/structure.hpp"

namespace feeler::guided {
namespace {

struct Signal {
  std::uint64_t (*key)(const Observation&);
  Novelty novelty;
  Memory memory;
};

template <class Kind>
std::uint64_t key_if_fitting(std::uint64_t (*key)(const Kind&), const Observation& observation) {
  return std::holds_alternative<Kind>(observation) ? key(std::get<Kind>(observation)) : no_key;
}

template <auto key>
constexpr Signal signal(Novelty novelty, Memory memory) {
  return {[](const Observation& seen) { return key_if_fitting(key, seen); }, novelty, memory};
}

constexpr std::array signals{
    signal<state_key>(Novelty::high, Memory::paths),
    signal<state_pair_key>(Novelty::medium, Memory::paths),
    signal<state_triple_key>(Novelty::low, Memory::paths),
    signal<sweep_key>(Novelty::medium, Memory::places),
    signal<sweep_in_context_key>(Novelty::low, Memory::places),
    signal<event_key<Event::seed, Event::keyword, Event::finished_state, Event::symbol_class>>(
        Novelty::high, Memory::places),
    signal<event_key<Event::linking_keyword>>(Novelty::medium, Memory::places),
    signal<event_key<Event::sampled_sweep, Event::repeated_part>>(Novelty::low, Memory::places),
};

/// The highest novelty among the signals whose key passes the test.
template <class IsNew>
Novelty grade(const Observation& observation, IsNew is_new) {
  Novelty best = Novelty::none;
  for (const Signal& row : signals) {
    const std::uint64_t key = row.key(observation);
    if (key != no_key && is_new(row.memory, key)) best = std::min(best, row.novelty);
  }
  return best;
}

}  // namespace

Novelty Feedback::observe(const Observation& observation) {
  return grade(observation, [this](Memory which, std::uint64_t key) { return memory(which).insert(key); });
}

Novelty Feedback::foresee(const Observation& observation) const {
  return grade(observation, [this](Memory which, std::uint64_t key) { return !memory(which).contains(key); });
}

}  // namespace feeler::guided
