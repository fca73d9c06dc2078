// A prefix that grows step by step. Each step finds the state that it leads to, and teaches the model.
#pragma once

#include "host/search/guided/search.hpp"

namespace feeler::guided {

class Walk {
 public:
  struct Stop {
    std::size_t size;
    StateId state;
  };

  /// A walk with no state yet: jump() comes first.
  Walk(Search& search, SetupId setup) : search_(search), setup_(setup) {}
  Walk(Search& search, StateId state, const Node& node);

  Job<> jump(const Input& prefix);
  /// A thorough step sweeps every symbol, where a sample might take a new state for a known one.
  Job<> step(Symbol symbol, bool is_thorough = false);
  /// Adds several symbols at once. A keyword counts as a state of its own on the trail.
  Job<> append(const Bytes& text, bool keyword);
  /// Takes a step without asking, if it has always led to one state and the path is not new.
  bool predict(Symbol symbol);

  /// The input is valid with `suffix`: every state on the way learns how it was finished.
  void finish(const Bytes& suffix);
  /// What it finishes counts as at least this new, whatever its path.
  void raise_novelty(Novelty novelty) { novelty_ = std::min(novelty_, novelty); }
  /// No way was found to finish it.
  void give_up();

  SetupId setup() const { return setup_; }
  const Input& prefix() const { return prefix_; }
  StateId state_id() const { return state_; }
  State& state() const { return search_.model.states[state_]; }
  bool has_room() const { return prefix_.size() + 1 < search_.options.max_len; }
  /// The newest thing that it has met.
  Novelty novelty() const { return novelty_; }
  std::size_t steps() const { return stops_.size() - 1; }
  /// How often it has been in this state.
  std::size_t times_in(StateId state) const;
  /// Its last stop in a state other than the present one.
  std::optional<Stop> last_stop_elsewhere() const;

 private:
  Job<StateId> identify(StateId likely);
  Job<StateId> sweep_fully();
  StateId told_apart(StateId next);
  void arrive(StateId state);
  void note_new_state(StateId id);
  void learn_forced_tokens(const Input& input);
  Node* node_at(const Stop& stop) const;

  Search& search_;
  SetupId setup_;
  Input prefix_;
  StateId state_ = no_state;
  StatePath trail_{};
  std::vector<Stop> stops_;
  Novelty novelty_ = Novelty::none;
  std::size_t focus_ = 0;
};

}  // namespace feeler::guided
