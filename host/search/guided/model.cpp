#include "host/search/guided/model.hpp"

#include <algorithm>

#include "host/search/guided/tuning.hpp"

namespace feeler::guided {
namespace {

std::uint64_t hash_of(const State& state) {
  return fingerprint(FingerprintOf::all_marks, state.marks, mix(state.setup, state.missing));
}

std::uint64_t shape_of(const State& state) {
  return fingerprint(FingerprintOf::mark_counts, state.marks, mix(state.setup, 0));
}

}  // namespace

Model::Model(const Alphabet& alphabet)
    : classes(alphabet.size()),
      inner_classes(alphabet.size()),
      alphabet_(alphabet),
      most_states_(std::clamp<std::size_t>(tuning::most_marks / std::max<std::size_t>(alphabet.size(), 1),
                                           tuning::least_state_limit, tuning::most_states)) {}

std::optional<StateId> Model::find(const State& fingerprint) const {
  const auto found = by_fingerprint_.find(hash_of(fingerprint));
  if (found == by_fingerprint_.end()) return {};
  return found->second;
}

std::optional<StateId> Model::match(SetupId setup, const std::vector<Symbol>& sample,
                                    const Readings& readings, StateId likely) const {
  const auto agrees = [&](const State& state) {
    if (state.setup != setup || state.missing || state.narrow()) return false;
    for (std::size_t i = 0; i < sample.size(); ++i) {
      if (state.marks[sample[i]] != readings[i].mark) return false;
    }
    return true;
  };
  if (likely != no_state && agrees(states[likely])) return likely;
  const auto found = std::ranges::find_if(states, agrees);
  if (found == states.end()) return {};
  return found - states.begin();
}

StateId Model::add(State fingerprint) {
  const std::uint64_t variant_key = mix(hash_of(fingerprint), fingerprint.opener);
  if (const auto known = variants_.find(variant_key); known != variants_.end()) return known->second;
  if (const auto known = find(fingerprint); known && (full() || !fingerprint.opener)) return *known;
  if (full()) {
    const auto distance = [&](const State& state) {
      std::size_t count = state.setup == fingerprint.setup ? 0 : state.marks.size();
      for (std::size_t i = 0; i < state.marks.size(); ++i) count += state.marks[i] != fingerprint.marks[i];
      return count;
    };
    std::pair<std::size_t, StateId> nearest{SIZE_MAX, 0};
    for (std::size_t id = 0; id < states.size(); ++id)
      nearest = std::min(nearest, {distance(states[id]), id});
    return nearest.second;
  }
  fingerprint.accepted = std::ranges::count_if(fingerprint.marks, is_accepted);
  fingerprint.similar_states = shapes_[shape_of(fingerprint)]++;
  fingerprint.edges.resize(fingerprint.marks.size());
  survey(fingerprint);
  if (!fingerprint.narrow()) classes.refine(fingerprint.marks);
  variants_.emplace(variant_key, states.size());
  by_fingerprint_.emplace(hash_of(fingerprint), states.size());
  states.push_back(std::move(fingerprint));
  return states.size() - 1;
}

StateId Model::variant(StateId like, std::uint8_t opener) {
  State& state = states[like];
  if (state.opener == opener) return like;
  // Nothing opened the first state, and what follows it must not inherit an opener from it.
  if (state.opener == 0 && like != 0) {
    state.opener = opener;
    variants_.emplace(mix(hash_of(state), opener), like);
    return like;
  }
  return add({.setup = state.setup, .missing = state.missing, .opener = opener, .marks = state.marks});
}

void Model::survey(State& state) {
  std::size_t text = 0, accepted_text = 0, text_borders = 0, other_borders = 0;
  for (Symbol symbol = 0; symbol < state.marks.size(); ++symbol) {
    const bool printable = is_text(alphabet_[symbol][0]);
    text += printable;
    accepted_text += printable && is_accepted(state.marks[symbol]);
    // A checksum makes many states, which say nothing about the data.
    if (symbol == 0 || state.marks[symbol] == state.marks[symbol - 1] ||
        (state.narrow() && state.similar_states > 8))
      continue;
    ++(printable || is_text(alphabet_[symbol - 1][0]) ? text_borders : other_borders);
  }
  // No one state decides: a table of Unicode letters has dozens of borders.
  text_borders_ += std::min<std::size_t>(text_borders, 12);
  other_borders_ += std::min<std::size_t>(other_borders, 2);
  state.wide = text >= 32 && accepted_text * 100 >= text * 93;
}

void Model::link(StateId from, Symbol symbol, StateId to) {
  Edge& edge = states[from].edges[symbol];
  if (edge.to == to) {
    edge.repeats += edge.repeats < UINT8_MAX;
  } else {
    edge = {.to = to, .repeats = 1, .varies = edge.to != no_state};
  }
}

bool Model::is_shortcut(StateId state, std::size_t size) const {
  const State& to = states[state];
  return to.accepted > 0 && !to.nodes.empty() && size < to.nodes.front().prefix.size();
}

void Model::add_node(StateId state, Node node) {
  std::vector<Node>& nodes = states[state].nodes;
  if (is_shortcut(state, node.prefix.size())) std::swap(node, nodes.front());
  if (nodes.size() < std::clamp<std::size_t>(tuning::most_nodes / states.size(), tuning::least_nodes_of_state,
                                             tuning::most_nodes_of_state)) {
    nodes.push_back(std::move(node));
    return;
  }
  const auto selection_cost = [](const Node& n) {
    return (n.prefix.size() + 8) * (1 + n.visits + 4 * n.failures);
  };
  *std::ranges::max_element(nodes.begin() + 1, nodes.end(), {}, selection_cost) = std::move(node);
}

void Model::add_closer(StateId state, const Bytes& text) {
  std::vector<CompletingSuffix>& closers = states[state].closers;
  for (CompletingSuffix& closer : closers) closer.score *= tuning::closer_decay;
  const auto known = std::ranges::find(closers, text, &CompletingSuffix::text);
  if (known != closers.end()) {
    known->score += 1;
  } else {
    if (closers.size() == tuning::most_closers) closers.pop_back();
    closers.push_back({text});
  }
  std::ranges::stable_sort(closers, {}, [](const CompletingSuffix& closer) {
    const float size = closer.text.size() + 1;
    return size * size / (closer.score + tuning::closer_base_score);
  });
}

}  // namespace feeler::guided
