#include "host/search/guided/explorer.hpp"

#include <algorithm>
#include <cmath>

#include "host/search/guided/closer.hpp"
#include "host/search/guided/moves.hpp"
#include "host/search/guided/mutator.hpp"

namespace feeler::guided {
namespace {

/// Rounds of closing, by Novelty.
constexpr std::array<unsigned, 4> effort_for{12, 6, 3, 2};

std::optional<StateId> pick_state(Search& search) {
  std::optional<StateId> best;
  float least = 0;
  StateId id = 0;
  for (const State& state : search.model.states) {
    if (!state.nodes.empty()) {
      float wear =
          (state.visits + 1.F) * (state.nodes.front().prefix.size() + 12.F) * (1 + state.crowd / 8.F);
      wear *= state.accepted == 0 ? 64 : state.narrow() && !state.unexplored ? 16 : state.unexplored ? 1 : 4;
      if (!best || wear < least) best = id, least = wear;
    }
    ++id;
  }
  return best;
}

Node pick_node(Search& search, State& state) {
  const auto wear = [](const Node& node) {
    return (node.prefix.size() + 4.0) * (node.visits + 2) * (node.closer ? 1 : 2 + 2 * node.failures);
  };
  Node* best = &search.random.pick(state.nodes);
  for (int round = 0; round < 4; ++round) {
    Node& other = search.random.pick(state.nodes);
    if (wear(other) < wear(*best)) best = &other;
  }
  ++best->visits;
  ++state.visits;
  return *best;
}

/// One sweep in front of a closer shows which symbols act alike, with no need to follow each.
Job<> learn_groups(Search& search, State& state, const Node& node) {
  state.groups.assign(state.marks.size(), 0);
  if (node.closer->empty() || state.narrow()) co_return;
  const Site site{state.context, node.prefix, *node.closer};
  const Wants wants{.offset = true};
  Readings readings = co_await search.prober.ask_surely(site, search.alphabet.all(), wants);
  for (std::size_t i = 0; i < readings.size(); ++i) {
    state.groups[i] = mix(readings[i].mark, readings[i].offset.value_or(0)) >> 48;
  }
  co_await review_sweep(search, site, readings);
}

Job<bool> step_by_keyword(Search& search, Walk& walk) {
  const Candidates keywords = keyword_moves(search, walk.prefix());
  const Site site{walk.context(), walk.prefix(), {}};
  const Wants wants;
  const Readings readings = co_await search.prober.ask(site, keywords, wants);
  Candidates accepted;
  for (std::size_t i = 0; i < keywords.size(); ++i) {
    if (is_accepted(readings[i].mark)) accepted.push_back(keywords[i]);
  }
  if (accepted.empty()) co_return false;
  Bytes keyword = search.random.pick(accepted);
  if (is_letter(keyword.back()) && search.alphabet.spells(" ") && search.random.chance(0.5)) keyword += ' ';
  co_await walk.append(keyword, true);
  co_return true;
}

Job<> step_past_rejection(Search& search, Walk& walk) {
  const auto symbol = doubting_move(search, walk);
  if (!symbol) co_return;
  ++search.peeks;
  co_await walk.step(*symbol);
  search.revivals += walk.state().accepted > 0;
}

/// Steps until something is new, or a few sweeps have shown nothing.
Job<> wander(Search& search, Walk& walk) {
  Random& random = search.random;
  const bool has_keywords = std::ranges::any_of(search.corpus.tokens, &Token::keyword);
  unsigned sweeps = 1 + random.below(4);
  for (unsigned steps = 0; steps < 12 && sweeps > 0 && walk.has_room() && walk.novelty() == Novelty::none;
       ++steps) {
    const bool free_text = walk.state().accepted * 10 > walk.state().marks.size() * 9;
    if (has_keywords && random.chance(free_text ? 0.03 : 0.15)) {
      const bool moved = co_await step_by_keyword(search, walk);
      sweeps -= moved;
      continue;
    }
    const auto symbol = exploring_move(search, walk);
    if (!symbol) break;
    if (random.chance(0.9) && walk.predict(*symbol)) continue;
    co_await walk.step(*symbol);
    --sweeps;
  }
}

/// The size of the longest start of the input that the device does not reject.
Job<std::size_t> good_size(Search& search, const Seed& seed, const Reading& whole) {
  const auto cuts = search.cuts(seed.input);
  std::size_t good = 0, bad = cuts.size() - 1;
  // The offset may be early, but is a fair first guess.
  std::size_t guess = std::ranges::lower_bound(cuts, whole.offset.value_or(0)) - cuts.begin();
  while (bad > good + 1) {
    if (guess <= good || guess >= bad) guess = (good + bad) / 2;
    const Input start = seed.input.substr(0, cuts[guess]);
    const Reading reading = co_await search.prober.ask_one(seed.context, start);
    (is_accepted(reading.mark) ? good : bad) = guess;
  }
  co_return cuts[good];
}

/// Takes the walk along `input`, up to `end`.
Job<> follow(Search& search, Walk& walk, const Input& input, std::size_t end) {
  while (walk.prefix().size() < end && walk.has_room()) {
    const ByteView rest = ByteView(input).substr(walk.prefix().size(), end - walk.prefix().size());
    if (const auto symbol = search.alphabet.first_of(rest)) {
      if (!walk.predict(*symbol)) co_await walk.step(*symbol);
    } else {
      const Bytes stray(rest.substr(0, 1));
      co_await walk.append(stray, false);
    }
  }
}

}  // namespace

Job<> begin(Search& search) {
  const Site root{0, search.options.prefix, {}};
  if (root.head.size() >= search.options.max_len || search.alphabet.size() == 0) {
    const Reading reading = co_await search.prober.ask_one(0, root.head);
    if (is_complete(reading.mark)) search.keep(0, root.head, root.head.size(), Novelty::state);
    co_return;
  }
  Site measured = root;
  while (measured.head.size() + 1 < search.options.device.min_input) measured.head += search.alphabet[0];
  co_await search.prober.calibrate(measured, search.alphabet.all());
  Walk walk(search, 0);
  co_await walk.jump(root.head);
}

Job<> explore(Search& search) {
  const auto id = pick_state(search);
  if (!id) co_return;
  State& state = search.model.states[*id];
  const Node node = pick_node(search, state);
  if (node.closer && state.groups.empty()) co_await learn_groups(search, state, node);

  Walk walk(search, *id, node);
  const Bytes hint = node.closer.value_or(Bytes());
  if (!node.closer && search.random.chance(0.5 / (1 + node.failures))) {
    co_await close(search, walk, hint, effort_for[0]);
    co_return;
  }
  const double revival_rate = (search.revivals + 0.5) / (search.peeks + 4);
  const double doubt = std::clamp(revival_rate, search.options.overapprox > 1 ? 0.2 : 0.02, 0.25);
  if (walk.has_room() && (state.accepted == 0 || search.random.chance(doubt))) {
    co_await step_past_rejection(search, walk);
    if (walk.state().accepted == 0) co_return;
  }
  co_await wander(search, walk);
  co_await close(search, walk, hint, effort_for.at(static_cast<std::size_t>(walk.novelty())));
}

Job<> study_seed(Search& search, const Seed& seed) {
  const Reading whole = co_await search.prober.ask_one(seed.context, seed.input);
  const bool valid = is_complete(whole.mark);
  if (valid) search.keep(seed.context, seed.input, seed.input.size(), Novelty::state);
  std::size_t good = seed.input.size();
  if (!is_accepted(whole.mark)) good = co_await good_size(search, seed, whole);

  Walk walk(search, seed.context);
  co_await walk.jump(search.options.prefix);
  // With many seeds waiting, each is only finished; mutation gets to the rest of it later.
  if (search.seeds.size() > 64 && good < search.options.max_len) {
    if (valid) co_return;
    const Input start = seed.input.substr(0, good);
    co_await walk.jump(start);
  }
  co_await follow(search, walk, seed.input, good);
  const Bytes rest = seed.input.substr(walk.prefix().size());
  if (valid) {
    walk.finish(rest);
    co_return;
  }
  const Node end{.prefix = walk.prefix()};
  search.model.add_node(walk.state_id(), end);
  Walk last(search, walk.state_id(), end);
  last.mark_new();
  const bool closed = co_await close(search, last, rest, 48);
  // A way to finish it may be learned later.
  if (!closed && seed.attempts < 4)
    search.unfinished_seeds.push_back({seed.context, seed.input, seed.attempts + 1});
}

Job<> study(Search& search, ContextId context, const Input& input, std::size_t from, std::size_t to) {
  if (from >= search.options.max_len) co_return;
  Walk walk(search, context);
  const Input start = input.substr(0, from);
  co_await walk.jump(start);
  co_await follow(search, walk, input, std::min(to, input.size()));
  walk.finish(input.substr(walk.prefix().size()));
}

Job<> repair(Search& search, const Site& site, unsigned effort) {
  if (site.head.size() >= search.options.max_len) co_return;
  Walk walk(search, site.context);
  co_await walk.jump(site.head);
  if (walk.state().accepted > 0) co_await close(search, walk, site.tail, effort);
}

}  // namespace feeler::guided
