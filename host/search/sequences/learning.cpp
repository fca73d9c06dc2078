// Learns the states, and tries the known messages in each.
#include <algorithm>
#include <ranges>

#include "host/search/sequences/jobs.hpp"

namespace feeler::sequences {
namespace {

constexpr double worth_of_a_state = 3;
constexpr std::size_t messages_in_a_visit = 24, most_retried_alone = 6;
/// Past this many steps, a seed goes on from the shortest way into the state that it has reached.
constexpr std::size_t longest_seed_way = 24;

Job<Signature> sign(Search& search, Account account, Setup way, Sequence probes) {
  const std::vector<Result> results = co_await search.run_each(account, way, probes, true);
  Signature signature;
  for (std::size_t i = 0; i < probes.size(); ++i) signature[probes[i]] = response_of(results[i]);
  const Query query{.setup = way, .candidates = probes};
  co_await search.absorb(account, query, results);
  co_return signature;
}

/// Asks a known state these probes, for the first time or again.
Job<> ask_state(Search& search, Account account, StateId state, Sequence probes) {
  const Setup way = search.machine.states[state].ways[0];
  const Signature signature = co_await sign(search, account, way, std::move(probes));
  search.machine.update(state, signature);
}

/// A second control: what a message changes that the device rejects, short of a verdict, is a counter.
Job<> ignore_counters(Search& search, Account account, Setup way, Sequence probes, Signature signature) {
  const auto junk = std::ranges::find_if(search.corpus.entries, [](const Entry& entry) {
    return entry.setup.empty() &&
           (entry.outcome == Outcome::incomplete || entry.outcome == Outcome::incorrect);
  });
  if (!search.device().keeps_setup || junk == search.corpus.entries.end()) co_return;
  way.push_back(junk->message);
  const std::vector<Result> results = co_await search.run_each(account, way, probes, true);
  Signature later;
  for (std::size_t i = 0; i < probes.size(); ++i) {
    later[probes[i]] = response_of(results[i]);
    if (later[probes[i]][0] != signature[probes[i]][0]) co_return;
  }
  search.machine.ignore_differences(signature, later);
}

void follow_on_from(Search& search, StateId state) {
  const State& from = search.machine.states[state];
  for (const auto& [message, to] : from.next) {
    if (to != state) search.follow_later(from.ways[0], message, false);
  }
}

StateId add_state(Search& search, const Setup& way, const Signature& signature, const Input& decisive) {
  const StateId state = search.machine.add_state(way, signature, decisive);
  for (const auto& [probe, response] : signature) {
    const auto outcome = static_cast<Outcome>(response[0]);
    if (outcome == Outcome::complete && search.may_be_step(probe, outcome))
      search.follow_later(way, probe, false);
  }
  return state;
}

/// The state that this sequence leads to, which may be new. Nothing if there is no room for it.
Job<std::optional<StateId>> identify(Search& search, Account account, Setup way) {
  Machine& machine = search.machine;
  if (way.empty()) co_return 0;
  const Signature signature = co_await sign(search, account, way, machine.probe_messages());
  for (std::set<Input> checked;;) {
    const Machine::Comparison match = machine.closest(signature);
    if (match.differing.empty() && match.missing.empty()) {
      if (machine.add_way(match.state, way, search.random)) follow_on_from(search, match.state);
      co_return match.state;
    }
    if (match.differing.empty()) {
      co_await ask_state(search, account, match.state, match.missing);
    } else if (!machine.is_worth_a_state(signature)) {
      co_return std::nullopt;
    } else if (std::ranges::all_of(match.differing,
                                   [&](const Input& probe) { return checked.contains(probe); })) {
      account.add(worth_of_a_state, 0);
      co_return add_state(search, way, signature, match.differing[0]);
    } else {
      // The control experiment: what differs now from before in the same state is noise or a clock.
      checked.insert(match.differing.begin(), match.differing.end());
      co_await ask_state(search, account, match.state, match.differing);
      const Signature again = co_await sign(search, account, way, match.differing);
      machine.ignore_differences(signature, again);
      co_await ignore_counters(search, account, way, match.differing, again);
    }
  }
}

Job<std::optional<StateId>> learn_transition(Search& search, Account account, Setup setup, Input message) {
  const std::size_t states_before = search.machine.states.size();
  const auto to = co_await identify(search, account, joined(setup, message));
  auto from = search.machine.state_after(setup);
  if (to && !from && *to >= states_before) {
    from = co_await identify(search, account, setup);
    if (from && *from >= states_before)
      search.follow_later({setup.begin(), setup.end() - 1}, setup.back(), false);
  }
  if (from && to) search.machine.add_transition(*from, message, *to);
  co_return to;
}

/// Where messages run in a row, a refused one may undo the set-up and hide a state, as a wrong password
/// does. So each of a few that have only ever been blocked is sent alone after an accepted step.
Job<> retry_blocked(Search& search, Account account, Case step) {
  Sequence blocked;
  bool is_accepted = false;
  for (const std::size_t example : search.corpus.examples) {
    const Entry& entry = search.corpus.entries[example];
    is_accepted = is_accepted || (entry.message == step.input() && entry.outcome == Outcome::complete);
    if (entry.outcome == Outcome::blocked && !search.corpus.type_of(entry.message).is_accepted)
      blocked.push_back(entry.message);
  }
  std::ranges::stable_sort(blocked, {}, &Input::size);
  blocked.resize(is_accepted ? std::min(blocked.size(), most_retried_alone) : 0);
  const Setup way = step.messages();
  for (const Input& message : blocked) {
    if (search.retried.insert(stable_hash(message, stable_hash(step.input()))).second)
      co_await search.consider(account, way, message);
  }
}

}  // namespace

Job<> study_seed(Search& search, Yield* work) {
  const Account account{work};
  const Sequence messages = take_first(search.seeds);
  std::vector<Case> steps;
  Setup way;
  for (const Input& message : messages) {
    const bool is_ecu = search.device().diagnostics.has_value();
    const bool unlocks = is_ecu && (is_seed_request(message) || is_key(message));
    if (is_ecu && !unlocks && !search.may_be_step(message, Outcome::complete)) continue;
    Result result{.outcome = Outcome::refused};
    if (!is_ecu || !is_seed_request(message)) result = co_await search.consider(account, way, message);
    if (unlocks && result.outcome == Outcome::refused) {
      search.given_steps.insert(message);
      way.push_back(message);
      continue;
    }
    // Other steps that only the user may give wear the ECU, and a key that feeler cannot compute may lock it.
    if (unlocks || (is_ecu && result.outcome == Outcome::refused)) break;
    if (is_fault(result.outcome) || result.outcome == Outcome::avoided) break;
    const bool is_known = std::ranges::count(search.corpus.entries, message, &Entry::message) != 0;
    if (!is_known && search.device().keeps_setup)
      co_await search.consider(account, way, message, Novelty::limit);
    if (!search.may_be_step(message, result.outcome)) continue;
    steps.emplace_back(way, message);
    way.push_back(message);
    if (way.size() <= longest_seed_way) continue;
    const auto state = co_await learn_transition(search, account, steps.back().setup, message);
    if (state && !search.machine.states[*state].ways.empty()) way = search.machine.states[*state].ways[0];
  }
  for (const auto& step : std::views::reverse(steps)) search.follow_later(step.setup, step.input(), true);
  if (search.fixed_steps(way) == way.size() && !way.empty()) co_await identify(search, account, way);
}

Job<> adopt(Search& search, Yield* work) {
  const Case heard = take_first(search.overheard);
  const Account account{work};
  co_await search.consider(account, heard.setup, heard.input());
}

Job<> follow(Search& search, Yield* work) {
  Account account{work};
  Case transition;
  if (search.unfollowed.empty()) {
    // Another way into a known state may lead on to one that is not known.
    const StateId state = search.pick_state();
    account.source = &search.machine.states[state].yield;
    transition = Case(search.random.pick(search.machine.states[state].ways), search.pick_message());
    const Result result = co_await search.run(account, transition.setup, transition.input());
    if (!search.may_be_step(transition.input(), result.outcome)) co_return;
    if (result.outcome != Outcome::complete && !search.random.chance(0.1)) co_return;
  } else {
    transition = take_first(search.unfollowed);
  }
  if (!search.device().keeps_setup) co_await retry_blocked(search, account, transition);
  co_await learn_transition(search, account, transition.setup, transition.input());
}

Job<> visit(Search& search, Yield* work) {
  const std::vector<std::size_t>& examples = search.corpus.examples;
  StateId id = search.pick_state();
  for (const StateId other : search.machine.live_states()) {
    if (search.machine.states[other].tried == 0) id = other;
  }
  State& state = search.machine.states[id];
  const Account account{work, &state.yield};
  const bool is_first = state.tried == 0, is_behind = state.tried < examples.size();
  Query query{.setup = is_behind ? state.ways[0] : search.way_into(id)};
  while (query.candidates.size() < messages_in_a_visit && state.tried < examples.size())
    query.candidates.push_back(search.corpus.entries[examples[state.tried++]].message);
  while (!is_behind && query.candidates.size() < messages_in_a_visit)
    query.candidates.push_back(search.pick_message());

  const std::vector<Result> results = co_await search.run_each(account, query.setup, query.candidates);
  co_await search.absorb(account, query, results);
  std::set<Bytes> types;
  for (std::size_t i = 0; is_behind && i < results.size(); ++i) {
    const Input& message = query.candidates[i];
    if (results[i].outcome == Outcome::complete && search.may_be_step(message, results[i].outcome) &&
        !state.next.contains(message) && types.insert(search.corpus.type_name(message)).second)
      search.follow_later(query.setup, message, false);
  }
  if (!is_first || !search.device().sweeps) co_return;
  // The state may know commands that no other does.
  const Query first_bytes = search.editor.sweep(query.setup, search.options.prefix,
                                                search.editor.values_near(0, SIZE_MAX), Bytes());
  co_await search.explore(account, first_bytes);
}

}  // namespace feeler::sequences
