#include "host/search/guided/feedback.hpp"

#include <algorithm>

#include "host/search/guided/signals/branches.hpp"
#include "host/search/guided/signals/cycles.hpp"
#include "host/search/guided/signals/structure.hpp"
#include "host/search/guided/signals/verdicts.hpp"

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
    signal<event_key<Event::seed, Event::keyword, Event::finished_state, Event::symbol_class,
                     Event::checksum_solved>>(Novelty::high, Memory::places),
    signal<event_key<Event::linking_keyword, Event::filled_fields, Event::rare_number>>(Novelty::medium,
                                                                                        Memory::places),
    signal<event_key<Event::sampled_sweep, Event::repeated_part, Event::checksum_place, Event::length_field,
                     Event::way_out_of_fork, Event::padding_costs>>(Novelty::low, Memory::places),
    signal<verdict_key>(Novelty::high, Memory::executions),
    signal<verdict_and_reach_key>(Novelty::medium, Memory::executions),
    signal<command_key>(Novelty::low, Memory::executions),
    signal<rough_cycles_key>(Novelty::medium, Memory::executions),
    signal<cycles_key>(Novelty::low, Memory::executions),
    signal<branch_key>(Novelty::medium, Memory::places),
    signal<branch_in_word_key>(Novelty::low, Memory::places),
};

Novelty newest_of(const Features& features) {
  Novelty best = Novelty::none;
  for (const Feature& feature : features) best = std::min(best, feature.is_new ? feature.novelty : best);
  return best;
}

}  // namespace

Features Feedback::features(const Observation& observation) const {
  Features found;
  for (const Signal& row : signals) {
    const std::uint64_t key = row.key(observation);
    if (key != no_key) found.push_back({key, row.novelty, row.memory, !memory(row.memory).contains(key)});
  }
  return found;
}

Features Feedback::record(const Observation& observation) {
  Features found = features(observation);
  for (const Feature& feature : found) {
    if (feature.is_new) memory(feature.memory).insert(feature.key);
  }
  return found;
}

Novelty Feedback::observe(const Observation& observation) { return newest_of(record(observation)); }
Novelty Feedback::foresee(const Observation& observation) const { return newest_of(features(observation)); }

}  // namespace feeler::guided
