#include "host/search/guided/survey.hpp"

#include <algorithm>

#include "host/search/guided/closer.hpp"

namespace feeler::guided {
namespace {

/// Each sign or token may mean something of its own, and so may each of a few choices. Of many letters and
/// digits, three stand for the others.
bool stands_out(ByteView symbol, const State& state) {
  if (symbol.size() > 1 || state.accepted <= tuning::few_choices) return true;
  return is_word_byte(symbol[0]) ? symbol == "a" || symbol == "A" || symbol == "1"
                                 : symbol[0] >= ' ' && symbol[0] <= '~';
}

/// Moves each state's place on to a symbol that is worth following.
std::optional<StateId> nearest_open_state(const Search& search, Survey& progress) {
  progress.places.resize(search.model.states.size());
  std::optional<StateId> nearest;
  // Among few first bytes, one that is not text starts a binary protocol. Among many, it starts an encoding.
  const bool is_mixed = search.model.states.front().accepted <= tuning::few_choices;
  std::size_t shortest = tuning::deepest_survey;
  for (std::size_t id = 0; id < search.model.states.size(); ++id) {
    const State& state = search.model.states[id];
    if (state.nodes.empty() || state.opener != 0) continue;
    const ByteView path = ByteView(state.nodes.front().prefix).substr(search.options.prefix.size());
    if (path.size() >= shortest || !(is_mixed || std::ranges::all_of(path, is_text))) continue;
    auto& [next, texts_in_a_row] = progress.places[id];
    if (texts_in_a_row >= tuning::most_texts_surveyed) continue;
    while (next < state.marks.size() &&
           !(is_accepted(state.marks[next]) && stands_out(search.alphabet[next], state)))
      ++next;
    if (next < state.marks.size()) nearest = id, shortest = path.size();
  }
  return nearest;
}

}  // namespace

Job<> survey(Search& search, Survey& progress) {
  const auto id = nearest_open_state(search, progress);
  if (!id) {
    progress.states_when_done = search.model.states.size();
    co_return;
  }
  const Symbol symbol = progress.places[*id].next++;
  Walk walk(search, *id, search.model.states[*id].nodes.front());
  if (!walk.has_room()) co_return;
  co_await walk.step(symbol, /*is_thorough=*/true);
  unsigned& texts_in_a_row = progress.places[*id].texts_in_a_row;
  texts_in_a_row = walk.state().wide ? texts_in_a_row + 1 : 0;
  // Until something is valid, there is nothing to steer a longer ending by.
  const bool is_new = walk.novelty() <= Novelty::medium && !search.corpus.empty();
  if (!is_new && std::ranges::none_of(walk.state().marks, is_complete)) co_return;
  const Bytes no_hint;
  co_await close(search, walk, no_hint, tuning::closing_effort[static_cast<std::size_t>(Novelty::medium)]);
}

}  // namespace feeler::guided
