#include "host/search/sequences/machine.hpp"

#include <algorithm>

namespace feeler::sequences {
namespace {

enum Channel : std::size_t { outcome_channel, detail_channel, cycles_channel, size_channel, reply_channel };
constexpr std::size_t reply_bytes = channel_count - reply_channel - 1;

/// A channel that shows more values than this over all states is taken for a counter.
constexpr std::size_t most_values = 12, most_cycle_values = 24;
constexpr unsigned cycle_value_bits = 7;
constexpr std::size_t few_states = 48, most_states = 192, most_states_ever = 1024;
constexpr std::size_t most_ways = 8, longest_detour = 4, most_transitions = 64;

std::uint32_t value_on(const Response& response, std::size_t channel) {
  return channel == cycles_channel ? leading_bits(response[channel], cycle_value_bits) : response[channel];
}

bool is_unheard_of(const Probe& probe, const Response& response) {
  for (std::size_t channel = 0; channel < channel_count; ++channel) {
    if (!probe.ignored[channel] && !probe.values[channel].contains(value_on(response, channel))) return true;
  }
  return false;
}

bool is_shorter(const Setup& a, const Setup& b) {
  return std::pair(a.size(), size_of(a)) < std::pair(b.size(), size_of(b));
}

/// Such a probe is the likeliest to show the next state.
bool is_blocked_everywhere(const Probe& probe) {
  return probe.values[outcome_channel] == std::set{static_cast<std::uint32_t>(Outcome::blocked)};
}

}  // namespace

Response response_of(const Result& result) {
  const bool faults = is_fault(result.outcome) || result.outcome == Outcome::avoided;
  Response response{static_cast<std::uint32_t>(faults ? Outcome::crash : result.outcome),
                    result.detail ? *result.detail + 1U : 0, result.cycles.value_or(0)};
  const ByteView reply = result.reply ? ByteView(*result.reply) : ByteView();
  response[size_channel] = reply.size();
  for (std::size_t i = 0; i < std::min(reply.size(), reply_bytes); ++i)
    response[reply_channel + i] = byte_at(reply, i);
  if (reply.size() > reply_bytes) response.back() = stable_hash(reply.substr(reply_bytes));
  return response;
}

bool Machine::add_probe(const Input& message, std::size_t most) {
  if (std::ranges::count(probes, message, &Probe::message) != 0) return false;
  if (probes.size() >= most) {
    const bool spares_blocked = std::cmp_less(2 * std::ranges::count_if(probes, is_blocked_everywhere), most);
    const auto oldest = std::ranges::find_if(probes, [&](const Probe& probe) {
      return !probe.is_needed && !(spares_blocked && is_blocked_everywhere(probe));
    });
    if (oldest == probes.end()) return false;
    for (State& state : states) state.signature.erase(oldest->message);
    probes.erase(oldest);
  }
  probes.push_back({message});
  return true;
}

Sequence Machine::probe_messages() const {
  Sequence messages;
  for (const Probe& probe : probes) messages.push_back(probe.message);
  return messages;
}

bool Machine::differs(const Probe& probe, std::size_t channel, const Response& a, const Response& b) const {
  if (a[channel] == b[channel] || probe.ignored[channel]) return false;
  return channel != cycles_channel || (gauge_.is_useful() && !gauge_.agree(a[channel], b[channel]));
}

Machine::Comparison Machine::compare(StateId state, const Signature& signature) const {
  Comparison comparison{state};
  for (const Probe& probe : probes) {
    const auto seen = signature.find(probe.message);
    if (seen == signature.end()) continue;
    const auto known = states[state].signature.find(probe.message);
    if (known == states[state].signature.end()) {
      comparison.missing.push_back(probe.message);
      continue;
    }
    std::size_t channel = 0;
    while (channel < channel_count && !differs(probe, channel, seen->second, known->second)) ++channel;
    if (channel < channel_count) comparison.differing.push_back(probe.message);
    comparison.other_verdicts += channel == 0;
  }
  return comparison;
}

Machine::Comparison Machine::closest(const Signature& signature) const {
  Comparison best = compare(0, signature);
  for (StateId state = 1; state < states.size() && !best.differing.empty(); ++state) {
    if (states[state].ways.empty()) continue;
    // Replies that differ may only be stale, so verdicts count first.
    Comparison other = compare(state, signature);
    if (std::pair(other.other_verdicts, other.differing.size()) <
        std::pair(best.other_verdicts, best.differing.size()))
      best = std::move(other);
  }
  return best;
}

void Machine::update(StateId state, const Signature& signature) {
  ignore_differences(Signature(states[state].signature), signature);
  if (states[state].ways.empty()) return;
  for (const Probe& probe : probes) {
    if (const auto seen = signature.find(probe.message); seen != signature.end())
      states[state].signature.insert(*seen);
  }
  note_values(signature);
}

void Machine::ignore_differences(const Signature& first, const Signature& second) {
  bool ignores_more = false;
  for (Probe& probe : probes) {
    const auto a = first.find(probe.message), b = second.find(probe.message);
    if (a == first.end() || b == second.end()) continue;
    for (std::size_t channel = 0; channel < channel_count; ++channel) {
      if (differs(probe, channel, a->second, b->second)) probe.ignored[channel] = ignores_more = true;
    }
  }
  if (ignores_more) merge_equal_states();
}

void Machine::note_values(const Signature& signature) {
  bool ignores_more = false;
  for (Probe& probe : probes) {
    const auto seen = signature.find(probe.message);
    for (std::size_t channel = 0; seen != signature.end() && channel < channel_count; ++channel) {
      if (probe.ignored[channel]) continue;
      probe.values[channel].insert(value_on(seen->second, channel));
      if (probe.values[channel].size() > (channel == cycles_channel ? most_cycle_values : most_values))
        probe.ignored[channel] = ignores_more = true;
    }
  }
  if (ignores_more) merge_equal_states();
}

void Machine::merge_equal_states() {
  for (StateId later = 1; later < states.size(); ++later) {
    State& merged = states[later];
    for (StateId state = 0; state < later && !merged.ways.empty() && !merged.signature.empty(); ++state) {
      State& kept = states[state];
      if (kept.ways.empty()) continue;
      const Comparison comparison = compare(state, merged.signature);
      if (!comparison.differing.empty() || 2 * comparison.missing.size() > merged.signature.size()) continue;
      if (is_shorter(merged.ways[0], kept.ways[0])) kept.ways[0] = merged.ways[0];
      kept.next.merge(merged.next);
      merged.ways.clear();
      merged.signature.clear();
      merged.next.clear();
      for (State& other : states) {
        for (auto& [message, to] : other.next) to = to == later ? state : to;
      }
    }
  }
}

bool Machine::is_worth_a_state(const Signature& signature) const {
  const std::size_t count = live_states().size();
  if (count >= most_states || states.size() >= most_states_ever) return false;
  return count < few_states || std::ranges::any_of(
                                   probes,
                                   [&](const Probe& probe) {
                                     const auto seen = signature.find(probe.message);
                                     return seen != signature.end() && is_unheard_of(probe, seen->second);
                                   });
}

StateId Machine::add_state(const Setup& way, const Signature& signature, const Input& decisive_probe) {
  for (Probe& probe : probes) probe.is_needed = probe.is_needed || probe.message == decisive_probe;
  // The sequence may have been taken for a way into another state, before there was a probe to tell.
  for (State& state : states) {
    if (state.ways.size() > 1)
      state.ways.erase(std::remove(state.ways.begin() + 1, state.ways.end(), way), state.ways.end());
  }
  const StateId added = states.size();
  states.push_back({.ways = {way}});
  update(added, signature);
  return states[added].ways.empty() ? closest(signature).state : added;
}

bool Machine::add_way(StateId state, const Setup& way, Random& random) {
  std::vector<Setup>& ways = states[state].ways;
  if (std::ranges::count(ways, way) != 0 || way.size() > ways[0].size() + longest_detour) return false;
  Setup& place = ways.size() < most_ways ? ways.emplace_back() : ways[1 + random.below(most_ways - 1)];
  place = way;
  if (!is_shorter(way, ways[0])) return false;
  std::swap(place, ways[0]);
  return true;
}

void Machine::add_transition(StateId from, const Input& message, StateId to) {
  if (states[from].ways.empty() || states[to].ways.empty()) return;
  auto& next = states[from].next;
  const bool is_first_way = std::ranges::none_of(next, [&](const auto& known) { return known.second == to; });
  if (next.size() < most_transitions || is_first_way || next.contains(message)) next[message] = to;
}

std::optional<StateId> Machine::state_after(const Setup& way) const {
  for (StateId state = 0; state < states.size(); ++state) {
    if (std::ranges::count(states[state].ways, way) != 0) return state;
  }
  return std::nullopt;
}

bool Machine::is_inert(const Input& message) const {
  bool stays = false;
  for (StateId state = 0; state < states.size(); ++state) {
    const auto found = states[state].next.find(message);
    if (found == states[state].next.end()) continue;
    if (found->second != state) return false;
    stays = true;
  }
  return stays;
}

std::vector<StateId> Machine::live_states() const {
  std::vector<StateId> live;
  for (StateId state = 0; state < states.size(); ++state) {
    if (!states[state].ways.empty()) live.push_back(state);
  }
  return live;
}

StateMachine Machine::describe() const {
  std::vector<StateId> live = live_states();
  std::ranges::stable_sort(live, {}, [&](StateId state) { return states[state].ways[0].size(); });
  StateMachine machine;
  for (std::size_t from = 0; from < live.size(); ++from) {
    machine.ways.push_back(states[live[from]].ways[0]);
    std::map<std::size_t, Sequence> messages_to;
    for (const auto& [message, to] : states[live[from]].next) {
      const auto index = static_cast<std::size_t>(std::ranges::find(live, to) - live.begin());
      if (index != from && index < live.size()) messages_to[index].push_back(message);
    }
    // The way into a state may have been found in one piece, with no look at its last step.
    for (std::size_t to = 0; to < live.size(); ++to) {
      const Setup& way = states[live[to]].ways[0];
      if (!way.empty() && !messages_to.contains(to) &&
          state_after({way.begin(), way.end() - 1}) == live[from])
        messages_to[to] = {way.back()};
    }
    for (auto& [to, messages] : messages_to) {
      std::ranges::stable_sort(messages, {}, &Input::size);
      machine.transitions.push_back({from, to, std::move(messages)});
    }
  }
  return machine;
}

}  // namespace feeler::sequences
