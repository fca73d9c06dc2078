#include "host/search/guided/explorer.hpp"

#include <algorithm>
#include <functional>

#include "host/search/guided/closer.hpp"
#include "host/search/guided/moves.hpp"

namespace feeler::guided {
namespace {

std::optional<StateId> pick_state(Search& search) {
  std::optional<StateId> best;
  float least = 0;
  StateId id = 0;
  const bool textual = search.model.textual() && !search.alphabet.is_text();
  for (const State& state : search.model.states) {
    if (!state.nodes.empty()) {
      float selection_cost = (state.visits + 1.F) * (state.nodes.front().prefix.size() + tuning::base_size) *
                             (1 + state.similar_states / tuning::similar_states_that_double);
      selection_cost *= state.accepted == 0 ? tuning::dead_end_cost
                        : state.unexplored  ? 1
                        : state.narrow()    ? tuning::narrow_cost
                                            : tuning::explored_cost;
      // Text encodings make many states, behind which is the same parser.
      if (textual)
        selection_cost *= 1 + tuning::non_text_cost *
                                  std::ranges::count_if(state.nodes.front().prefix, std::not_fn(is_text));
      // A parser that never rejects has a dead state for every opener.
      if (state.wide)
        selection_cost *=
            state.closers.empty() && state.similar_states >= 12 ? tuning::dead_text_cost : tuning::text_cost;
      if (!best || selection_cost < least) best = id, least = selection_cost;
    }
    ++id;
  }
  return best;
}

Node pick_node(Search& search, State& state) {
  const auto selection_cost = [](const Node& node) {
    return (node.prefix.size() + 4.0) * (node.visits + 2) * (node.closer ? 1 : 2 + 2 * node.failures);
  };
  const bool shortest = search.random.chance(state.unexplored ? tuning::unexplored_shortest_prefix_chance
                                                              : tuning::shortest_prefix_chance);
  Node* best = shortest ? &state.nodes.front() : &search.random.pick(state.nodes);
  for (int round = 0; round < 4 && !shortest; ++round) {
    Node& other = search.random.pick(state.nodes);
    if (selection_cost(other) < selection_cost(*best)) best = &other;
  }
  ++best->visits;
  return *best;
}

Job<bool> step_by_keyword(Search& search, Walk& walk) {
  const Candidates keywords = keyword_moves(search, walk.prefix());
  const Site site{walk.setup(), walk.prefix(), {}};
  const Readings readings = co_await search.prober.ask(site, keywords);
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

/// Now and then starts with a rejected symbol, the more often the more that has paid. False at a dead end.
Job<bool> set_out(Search& search, Walk& walk, Exploration& exploration) {
  const double revival_rate = (exploration.revivals + 0.5) / (exploration.peeks + 4);
  const double doubt = std::clamp(
      revival_rate, search.options.overapprox > 1 ? tuning::least_doubt_of_offsets : tuning::least_doubt,
      tuning::most_doubt);
  if (!walk.has_room() || (walk.state().accepted > 0 && !search.random.chance(doubt))) co_return true;
  if (const auto symbol = doubting_move(search, walk)) {
    ++exploration.peeks;
    co_await walk.step(*symbol);
    exploration.revivals += walk.state().accepted > 0;
  }
  co_return walk.state().accepted > 0;
}

/// Steps until something is new, or a few sweeps have shown nothing.
Job<> wander(Search& search, Walk& walk) {
  Random& random = search.random;
  const bool has_keywords = search.corpus.has_keywords();
  unsigned sweeps = 1 + random.below(tuning::most_sweeps_of_walk);
  for (unsigned steps = 0;
       steps < tuning::most_steps && sweeps > 0 && walk.has_room() && walk.novelty() == Novelty::none;
       ++steps) {
    if (const auto word = search.tries(tuning::repeating_names) ? echoing_move(search, walk) : std::nullopt) {
      co_await walk.append(*word, false);
      --sweeps;
      continue;
    }
    if (has_keywords &&
        random.chance(walk.state().wide ? tuning::keyword_in_text_chance : tuning::keyword_step_chance)) {
      const bool moved = co_await step_by_keyword(search, walk);
      sweeps -= moved;
      continue;
    }
    const auto symbol = exploring_move(search, walk);
    if (!symbol) break;
    if (search.tries(tuning::predicting) && walk.predict(*symbol)) continue;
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
    const Reading reading = co_await search.prober.ask_one(seed.setup, start);
    (is_accepted(reading.mark) ? good : bad) = guess;
  }
  co_return cuts[good];
}

void keep_seed(Common& common, SetupId setup, const Input& input) {
  common.keep(setup, input, input.size(),
              common.feedback.observe(Event{Event::seed, stable_hash(input, setup)}));
}

/// Takes the walk along `input`, up to `end`.
Job<> follow(Search& search, Walk& walk, const Input& input, std::size_t end) {
  while (walk.prefix().size() < end && walk.has_room()) {
    const ByteView rest = ByteView(input).substr(walk.prefix().size());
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
    if (is_complete(reading.mark)) keep_seed(search, 0, root.head);
    co_return;
  }
  // A short run must not end before it has tried the user's own inputs. Noise is not yet measured, so
  // each is asked twice.
  const Candidates twice(2);

  for (std::size_t i = 0; i < std::min(search.seeds.size(), tuning::early_seeds); ++i) {
    const Seed seed = search.seeds[i];
    const Site whole{seed.setup, seed.input, {}};
    const Readings readings = co_await search.prober.ask(whole, twice);
    if (std::ranges::all_of(readings, is_complete, &Reading::mark)) keep_seed(search, seed.setup, seed.input);
  }
  Site measured = root;
  while (measured.head.size() + 1 < search.options.device.min_input) measured.head += search.alphabet[0];
  co_await search.prober.calibrate(measured, search.alphabet.all());
  Walk walk(search, 0);
  co_await walk.jump(root.head);
}

Job<> explore(Search& search, Exploration& exploration) {
  const auto id = pick_state(search);
  if (!id) co_return;
  State& state = search.model.states[*id];
  ++state.visits;
  ++exploration.fruitless_walks;
  const Node node = pick_node(search, state);

  Walk walk(search, *id, node);
  const Bytes hint = node.closer.value_or(Bytes());
  // Until something is valid there is nothing to steer by, and exploring is the better way to find it.
  const bool blind = search.corpus.empty();
  if (node.closer ||
      !search.random.chance((blind ? tuning::blind_finish_first_chance : tuning::finish_first_chance) /
                            (1 + node.failures))) {
    const bool alive = co_await set_out(search, walk, exploration);
    if (!alive) co_return;
    co_await wander(search, walk);
  }
  const Novelty novelty = walk.steps() == 0 ? Novelty::high : walk.novelty();
  const bool closed = co_await close(
      search, walk, hint, tuning::closing_effort.at(static_cast<std::size_t>(novelty)) / (blind ? 2 : 1));
  // A state pays for the time that it wastes, and nothing for a discovery.
  if (!closed) state.visits += walk.steps() / 4;
  if (closed && walk.novelty() <= Novelty::medium) --state.visits;
  if (closed && walk.novelty() != Novelty::none) exploration.fruitless_walks = 0;
}

Job<bool> study_seed(Search& search, const Seed& seed) {
  const Reading whole = co_await search.prober.ask_one(seed.setup, seed.input);
  const bool valid = is_complete(whole.mark);
  if (valid) keep_seed(search, seed.setup, seed.input);
  std::size_t good = seed.input.size();
  if (!is_accepted(whole.mark)) good = co_await good_size(search, seed, whole);

  Walk walk(search, seed.setup);
  co_await walk.jump(search.options.prefix);
  // With many seeds waiting, each is only finished; mutation gets to the rest of it later.
  if (search.seeds.size() > tuning::early_seeds && good < search.options.max_len) {
    if (valid) co_return true;
    const Input start = seed.input.substr(0, good);
    co_await walk.jump(start);
  }
  co_await follow(search, walk, seed.input, good);
  const Bytes rest = seed.input.substr(walk.prefix().size());
  if (valid) {
    walk.finish(rest);
    co_return true;
  }
  const Node end{.prefix = walk.prefix()};
  search.model.add_node(walk.state_id(), end);
  Walk last(search, walk.state_id(), end);
  last.raise_novelty(
      search.feedback.observe(Event{Event::seed, mix(stable_hash(seed.input, seed.setup), seed.attempts)}));
  co_return co_await close(search, last, rest, tuning::seed_closing_effort);
}

Job<> study(Search& search, SetupId setup, const Input& input, std::size_t from, std::size_t to) {
  if (from >= search.options.max_len) co_return;
  Walk walk(search, setup);
  const Input start = input.substr(0, from);
  co_await walk.jump(start);
  co_await follow(search, walk, input, std::min(to, input.size()));
  walk.finish(input.substr(walk.prefix().size()));
}

Job<> repair(Search& search, const Site& site, unsigned effort) {
  if (site.head.size() >= search.options.max_len) co_return;
  Walk walk(search, site.setup);
  co_await walk.jump(site.head);
  if (walk.state().accepted > 0) co_await close(search, walk, site.tail, effort);
}

}  // namespace feeler::guided
