// The protocol's state machine, as far as it has been learned.
//
// A state is known by its signature: how a set of messages, the probes, are answered in it. Two sequences
// lead to the same state if no probe tells them apart. Each part of a response is a channel, and a channel
// that proves to hold noise, a clock or a counter is ignored from then on.
#pragma once

#include <array>
#include <bitset>
#include <deque>
#include <map>
#include <set>

#include "base/random.hpp"
#include "host/core/counter.hpp"
#include "host/core/learned.hpp"
#include "host/search/sequences/costs.hpp"

namespace feeler::sequences {

using StateId = std::size_t;

/// The channels: the outcome, the detail, the cycles, the reply's size, its first bytes, and a hash of the
/// rest.
inline constexpr std::size_t channel_count = 16;
using Response = std::array<std::uint32_t, channel_count>;
using Signature = std::map<Input, Response>;

Response response_of(const Result& result);

struct Probe {
  Input message;
  std::bitset<channel_count> ignored;
  bool is_needed = false;  ///< it was the first to tell some state from another
  /// What the states have shown on each channel.
  std::array<std::set<std::uint32_t>, channel_count> values;
};

struct State {
  /// Sequences that lead here, the shortest first. The others may differ in what no probe shows yet. None if
  /// the state has been merged into another.
  std::vector<Setup> ways;
  Signature signature;
  std::map<Input, StateId> next;
  std::size_t tried = 0;  ///< how many of the corpus's examples have been sent here
  Yield yield;
};

class Machine {
 public:
  struct Comparison {
    StateId state = 0;
    Sequence differing, missing;     ///< probes; the state has not been asked the missing ones
    std::size_t other_verdicts = 0;  ///< among the differing
  };

  explicit Machine(const CounterGauge& gauge) : gauge_(gauge) {}

  /// Makes the message a probe, if there is room among `most` or another can go.
  bool add_probe(const Input& message, std::size_t most);
  Sequence probe_messages() const;

  /// With the state from which the signature differs least.
  Comparison closest(const Signature& signature) const;
  /// Adds to what is known of the state, and ignores the channels in which the two disagree.
  void update(StateId state, const Signature& signature);
  /// The two come from one sequence, so whatever differs in them says nothing of the state.
  void ignore_differences(const Signature& first, const Signature& second);
  /// Once there are many states, a mere new mix of known responses is not.
  bool is_worth_a_state(const Signature& signature) const;
  StateId add_state(const Setup& way, const Signature& signature, const Input& decisive_probe);
  /// True if it is now the shortest.
  bool add_way(StateId state, const Setup& way, Random& random);
  void add_transition(StateId from, const Input& message, StateId to);

  std::optional<StateId> state_after(const Setup& way) const;
  /// Whether the message has been seen to leave a state as it was, and never to change one.
  bool is_inert(const Input& message) const;
  std::vector<StateId> live_states() const;
  StateMachine describe() const;

  std::vector<Probe> probes;
  /// None is ever removed. The first is the start.
  std::deque<State> states{State{.ways = {Setup()}}};

 private:
  bool differs(const Probe& probe, std::size_t channel, const Response& a, const Response& b) const;
  Comparison compare(StateId state, const Signature& signature) const;
  void note_values(const Signature& signature);
  void merge_equal_states();

  const CounterGauge& gauge_;
};

}  // namespace feeler::sequences
