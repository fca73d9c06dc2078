#include "host/search/guided/moves.hpp"

#include <algorithm>

namespace feeler::guided {
namespace {

/// How much is known about where each symbol leads from one state.
class Outlook {
 public:
  Outlook(const Search& search, const State& state)
      : search_(search), state_(state), classes_(search.model.classes.count()) {
    for (Symbol symbol = 0; symbol < state.marks.size(); ++symbol) {
      if (!is_accepted(state.marks[symbol])) continue;
      const StateId to = state.edges[symbol].to;
      for (Tally* tally : {&classes_[search.model.classes.of(symbol)], &groups_[group(symbol)]}) {
        tally->mass += appeal(symbol);
        if (to == no_state) continue;
        tally->mixed = tally->mixed || (tally->tried && tally->to != to);
        tally->to = to;
        ++tally->tried;
      }
      if (to != no_state) destinations_[to % destinations_.size()] += appeal(symbol);
    }
  }

  /// Where the symbol leads, or else where its class has led.
  StateId guess(Symbol symbol) const {
    const StateId to = state_.edges[symbol].to;
    return to != no_state ? to : classes_[search_.model.classes.of(symbol)].to;
  }

  /// The weight of finding out about an untried symbol: 1 or more if nothing like it was tried.
  float curiosity(Symbol symbol) const {
    const Tally &kin = classes_[search_.model.classes.of(symbol)], &alike = groups_[group(symbol)];
    if (alike.tried == 0) return 16 * appeal(symbol) / alike.mass;
    if (kin.tried > 0) return (kin.mixed ? 0.5F : 0.05F) * appeal(symbol) / kin.mass;
    const bool settled = !state_.groups.empty() && !alike.mixed && alike.tried >= 3;
    return (settled ? 0.3F : 3.F) * appeal(symbol) / kin.mass;
  }

  bool is_unexplored(Symbol symbol) const {
    const Tally &kin = classes_[search_.model.classes.of(symbol)], &alike = groups_[group(symbol)];
    return alike.tried == 0 || (kin.tried == 0 && (state_.groups.empty() || alike.mixed || alike.tried < 3));
  }

  /// A tried symbol's share among those that lead to the same state.
  float share(Symbol symbol) const {
    return appeal(symbol) / destinations_[state_.edges[symbol].to % destinations_.size()];
  }

 private:
  struct Tally {
    float mass = 0;
    unsigned tried = 0;
    StateId to = no_state;
    bool mixed = false;
  };

  /// Within a class: printable bytes for a text parser, and else small ones, which may be lengths.
  float appeal(Symbol symbol) const {
    const char first = search_.alphabet[symbol][0];
    if (search_.model.textual() && is_text(first)) return 1;
    if (static_cast<std::uint8_t>(first) < 8) return search_.model.textual() ? 0.5F : 8;
    return search_.model.textual() ? 0.02F : 0.2F;
  }

  std::size_t group(Symbol symbol) const {
    return (state_.marks[symbol] * 31U + (state_.groups.empty() ? 0 : state_.groups[symbol])) %
           groups_.size();
  }

  const Search& search_;
  const State& state_;
  std::vector<Tally> classes_;
  std::array<Tally, 127> groups_{};
  std::array<float, 509> destinations_{};
};

}  // namespace

std::optional<Symbol> exploring_move(Search& search, const Walk& walk) {
  State& state = walk.state();
  const Outlook outlook(search, state);
  std::vector<float> weights(state.marks.size());
  state.unexplored = false;
  for (Symbol symbol = 0; symbol < weights.size(); ++symbol) {
    if (!is_accepted(state.marks[symbol])) continue;
    const StateId to = state.edges[symbol].to;
    if (to == no_state) {
      weights[symbol] = outlook.curiosity(symbol);
      state.unexplored = state.unexplored || outlook.is_unexplored(symbol);
    } else {
      weights[symbol] = outlook.share(symbol) * (to == walk.state_id() ? 0.15F : 0.3F);
    }
  }
  return pick_weighted(search.random, weights);
}

std::optional<Symbol> closing_move(Search& search, const Walk& walk) {
  const State& state = walk.state();
  const Outlook outlook(search, state);
  std::vector<float> weights(state.marks.size());
  for (Symbol symbol = 0; symbol < weights.size(); ++symbol) {
    if (!is_accepted(state.marks[symbol])) continue;
    const bool tried = state.edges[symbol].to != no_state;
    float weight = tried ? outlook.share(symbol) : 0.1F * outlook.curiosity(symbol);
    if (const StateId to = outlook.guess(symbol); to != no_state) {
      const State& next = search.model.states[to];
      const float distance = next.closers.empty() ? 12 : next.closers.front().text.size() + 1;
      const float returns = 1 + walk.times_in(to);
      weight *= 16 / (distance * distance * returns * returns * (to == walk.state_id() ? 4 : 1));
    }
    weights[symbol] = weight;
  }
  return pick_weighted(search.random, weights);
}

std::optional<Symbol> doubting_move(Search& search, const Walk& walk) {
  const State& state = walk.state();
  const Classes& classes = search.model.classes;
  std::vector<float> weights(state.marks.size());
  for (Symbol symbol = 0; symbol < weights.size(); ++symbol) {
    if (kind_of(state.marks[symbol]) != Kind::rejected || state.edges[symbol].to != no_state) continue;
    weights[symbol] = 1.F / classes.members(classes.of(symbol)).size();
  }
  return pick_weighted(search.random, weights);
}

Candidates keyword_moves(Search& search, const Input& prefix) {
  Candidates moves = search.corpus.keywords(24, search.random);
  if (prefix.empty() || !is_word_byte(prefix.back()) || !search.alphabet.spells(" ")) return moves;
  for (Bytes& move : moves) {
    if (is_word_byte(move.front())) move.insert(0, " ");
  }
  return moves;
}

}  // namespace feeler::guided
