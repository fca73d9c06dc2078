// What the search knows of the parser: its states, the transitions between them, the prefixes that
// reach them and the suffixes that finish them.
#pragma once

#include <deque>
#include <unordered_map>

#include "host/search/guided/prober.hpp"
#include "host/search/guided/symbols.hpp"

namespace feeler::guided {

using StateId = std::uint16_t;
inline constexpr StateId no_state = UINT16_MAX;

/// A prefix that was the first to take some path.
struct Node {
  Input prefix;
  StatePath trail{};
  std::optional<Bytes> closer;  ///< makes it valid
  std::uint32_t visits = 0;
  std::uint32_t failures = 0;  ///< attempts to finish it
};

struct Edge {
  StateId to = no_state;
  std::uint8_t repeats = 0;  ///< times in a row that it led there
  bool varies = false;       ///< it has led elsewhere, so the state hides something, such as a depth
};

struct CompletingSuffix {
  Bytes text;
  float score = 1;
};

/// The prefixes that share a fingerprint: a mark for each symbol that may come next.
struct State {
  SetupId setup = 0;
  std::uint32_t missing = 0;  ///< bytes short of the device's shortest input
  /// Strings, comments and text all take nearly anything, so they are told apart by the byte that
  /// opened them. Zero for other states.
  std::uint8_t opener = 0;
  std::vector<Mark> marks;
  std::vector<Edge> edges;
  std::vector<Node> nodes;                ///< the shortest first
  std::vector<CompletingSuffix> closers;  ///< best first
  std::uint32_t visits = 0;

  std::uint32_t accepted = 0;        ///< symbols
  std::uint32_t similar_states = 0;  ///< earlier states of the same shape; a checksum makes hundreds
  std::uint32_t endless = 0;         ///< times that it went on taking bytes to the end of the buffer
  bool unexplored = true;            ///< some class of symbols has not been followed from here

  /// It takes so few symbols that it says nothing about classes: a keyword, a magic, a checksum.
  bool narrow() const { return accepted <= 2; }
  /// It takes nearly any text.
  bool wide = false;
};

class Model {
 public:
  explicit Model(const Alphabet& alphabet);

  std::optional<StateId> find(const State& fingerprint) const;
  /// The state that agrees with these marks for a sample of symbols, trying `likely` first.
  std::optional<StateId> match(SetupId setup, const std::vector<Symbol>& sample, const Readings& readings,
                               StateId likely) const;
  /// When there is no room for another state, gives the one most like it.
  StateId add(State fingerprint);
  /// The wide state with the same fingerprint as `like`, and this opener.
  StateId variant(StateId like, std::uint8_t opener);
  bool full() const { return states.size() >= most_states_; }

  void link(StateId from, Symbol symbol, StateId to);
  /// Whether a prefix of this size is shorter than all that are known to reach the state.
  bool is_shortcut(StateId state, std::size_t size) const;
  void add_node(StateId state, Node node);
  void add_closer(StateId state, const Bytes& text);

  /// Whether the parser draws its lines mostly between printable symbols.
  bool textual() const { return alphabet_.is_text() || text_borders_ >= 2 * other_borders_ + 6; }

  std::deque<State> states;
  Classes classes;        ///< by what may follow a prefix
  Classes inner_classes;  ///< by what keeps a valid input valid
  Input latest_prefix;

 private:
  void survey(State& state);

  const Alphabet& alphabet_;
  std::size_t most_states_;
  std::unordered_map<std::uint64_t, StateId> by_fingerprint_;
  std::unordered_map<std::uint64_t, std::uint32_t> shapes_;
  std::unordered_map<std::uint64_t, StateId> variants_;
  std::size_t text_borders_ = 0, other_borders_ = 0;
};

}  // namespace feeler::guided
