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
    return unfamiliarity(symbol) * (is_foreign(symbol) ? tuning::untried_non_text : 1);
  }

  bool is_foreign(Symbol symbol) const {
    return search_.model.textual() && !is_text(search_.alphabet[symbol][0]);
  }

  float unfamiliarity(Symbol symbol) const {
    const Tally &kin = classes_[search_.model.classes.of(symbol)], &alike = groups_[group(symbol)];
    if (alike.tried == 0) return tuning::untried_group_weight * appeal(symbol) / alike.mass;
    if (kin.tried > 0 && is_promising_sign(symbol)) return 1;
    if (kin.tried > 0)
      return (kin.mixed ? tuning::mixed_class_weight : tuning::tried_class_weight) * appeal(symbol) /
             kin.mass;
    return tuning::untried_class_weight * appeal(symbol) / kin.mass;
  }

  bool is_unexplored(Symbol symbol) const {
    if (is_foreign(symbol)) return false;
    const Tally &kin = classes_[search_.model.classes.of(symbol)], &alike = groups_[group(symbol)];
    return alike.tried == 0 || kin.tried == 0 || is_promising_sign(symbol);
  }

  /// A tried symbol's share among those that lead to the same state.
  float share(Symbol symbol) const {
    const float all = destinations_[state_.edges[symbol].to % destinations_.size()];
    return appeal(symbol) / all * (is_foreign(symbol) ? tuning::tried_non_text : 1);
  }

 private:
  struct Tally {
    float mass = 0;
    unsigned tried = 0;
    StateId to = no_state;
    bool mixed = false;
  };

  /// Signs that share a class may still differ a step later, so each is tried where its class has
  /// proved mixed, and everywhere until something is valid.
  bool is_promising_sign(Symbol symbol) const {
    const char first = search_.alphabet[symbol][0];
    if (!search_.model.textual() || first <= ' ' || first > '~' || is_word_byte(first) || state_.opener != 0)
      return false;
    return search_.corpus.empty() || classes_[search_.model.classes.of(symbol)].mixed;
  }

  /// Within a class: printable bytes for a text parser, and else small ones, which may be lengths.
  float appeal(Symbol symbol) const {
    const char first = search_.alphabet[symbol][0];
    if (search_.model.textual() && is_text(first)) return 1;

    if (const auto value = static_cast<std::uint8_t>(first); value < tuning::small_byte_weights.size())
      return search_.model.textual() ? tuning::small_byte_in_text : tuning::small_byte_weights[value];
    return search_.model.textual() ? tuning::other_byte_in_text
           : is_text(first)        ? tuning::text_byte_in_binary
                                   : tuning::other_byte_in_binary;
  }

  /// Of the symbols with one verdict and one detail.
  std::size_t group(Symbol symbol) const { return state_.marks[symbol] * 31U % groups_.size(); }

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
      const bool shortcut =
          !state.edges[symbol].varies &&
          search.model.is_shortcut(to, walk.prefix().size() + search.alphabet[symbol].size());
      weights[symbol] = outlook.share(symbol) * (shortcut                ? tuning::shortcut_weight
                                                 : to == walk.state_id() ? tuning::loop_weight
                                                                         : tuning::known_step_weight);
      state.unexplored = state.unexplored || shortcut;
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
    float weight = tried ? outlook.share(symbol) : tuning::untried_closing_weight * outlook.curiosity(symbol);
    if (const StateId to = outlook.guess(symbol); to != no_state) {
      const State& next = search.model.states[to];
      const float distance =
          next.closers.empty() ? tuning::unknown_distance : next.closers.front().text.size() + 1;
      const float returns = 1 + walk.times_in(to);
      weight *= tuning::closing_weight / (distance * distance * returns * returns *
                                          (to == walk.state_id() ? tuning::closing_loop_cost : 1));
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
    if (kind_of(state.marks[symbol]) != MarkKind::rejected || state.edges[symbol].to != no_state) continue;
    weights[symbol] = 1.F / classes.members(classes.of(symbol)).size();
  }
  return pick_weighted(search.random, weights);
}

std::optional<Bytes> echoing_move(Search& search, const Walk& walk) {
  const Input& prefix = walk.prefix();
  if (prefix.empty() || is_word_byte(prefix.back()) || walk.state().wide || walk.state().narrow()) return {};
  auto word = earlier_word(search, prefix);
  const auto first = search.alphabet.first_of(word.value_or(""));
  if (!first || !is_accepted(walk.state().marks[*first])) return {};
  return word;
}

std::optional<Bytes> earlier_word(Search& search, const Input& text) {
  std::optional<Bytes> word;
  std::size_t count = 0;
  for (auto at = text.begin(); (at = std::find_if(at, text.end(), is_letter)) != text.end();) {
    const auto begin = std::exchange(at, std::find_if_not(at, text.end(), is_word_byte));
    const ByteView found(begin, at);
    // A keyword is not a name.
    if (std::ranges::find(search.corpus.tokens, found, &Token::text) != search.corpus.tokens.end()) continue;
    if (search.random.below(++count) == 0) word = found;
  }
  return word && search.alphabet.is_bytes() ? word : std::nullopt;
}

Candidates keyword_moves(Search& search, const Input& prefix) {
  Candidates moves = search.corpus.keywords(tuning::keywords_in_a_query, search.random);
  if (prefix.empty() || !is_word_byte(prefix.back()) || !search.alphabet.spells(" ")) return moves;
  for (Bytes& move : moves) {
    if (is_word_byte(move.front())) move.insert(0, " ");
  }
  return moves;
}

}  // namespace feeler::guided
