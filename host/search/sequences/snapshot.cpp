#include "host/search/sequences/snapshot.hpp"

#include <algorithm>

#include "host/core/flat.hpp"
#include "host/search/sealed.hpp"
#include "host/search/sequences_generated.h"

namespace feeler::sequences {
namespace {

namespace saved = saved_sequences;

constexpr std::string_view snapshot_kind = "sequences 1";

template <class Table>
Table& add_table(std::vector<std::unique_ptr<Table>>& tables) {
  return *tables.emplace_back(std::make_unique<Table>());
}

bool is_sound(const saved::SnapshotT& snapshot) {
  const auto& states = snapshot.states;
  const auto leads_nowhere = [&](const auto& way) {
    return way->to >= states.size() || !states[way->to]->is_live;
  };
  return !states.empty() && states[0]->is_live && states[0]->way.empty() &&
         std::ranges::none_of(
             states, [&](const auto& state) { return std::ranges::any_of(state->next, leads_nowhere); }) &&
         std::ranges::all_of(snapshot.unswept,
                             [&](std::size_t entry) { return entry < snapshot.entries.size(); });
}

}  // namespace

Bytes save_search(const Search& search, Bytes general) {
  saved::SnapshotT snapshot;
  snapshot.general = std::move(general);
  snapshot.random = search.random.state();
  for (const Entry& entry : search.corpus.entries) {
    auto& to = add_table(snapshot.entries);
    to.setup = entry.setup;
    to.message = entry.message;
    to.outcome = static_cast<std::uint8_t>(entry.outcome);
    to.novelty = static_cast<std::uint8_t>(entry.novelty);
    to.finds = static_cast<float>(entry.yield.finds);
    to.seconds = static_cast<float>(entry.yield.seconds);
  }
  snapshot.seen.assign(search.corpus.seen.begin(), search.corpus.seen.end());
  snapshot.selector = search.corpus.selector;
  for (const Probe& probe : search.machine.probes) {
    auto& to = add_table(snapshot.probes);
    to.message = probe.message;
    to.ignored = probe.ignored.to_ulong();
    to.is_needed = probe.is_needed;
  }
  for (const State& state : search.machine.states) {
    auto& to = add_table(snapshot.states);
    to.is_live = !state.ways.empty();
    if (to.is_live) to.way = state.ways[0];
    for (const auto& [message, next] : state.next) {
      auto& transition = add_table(to.next);
      transition.message = message;
      transition.to = next;
    }
    to.tried = state.tried;
    to.finds = static_cast<float>(state.yield.finds);
    to.seconds = static_cast<float>(state.yield.seconds);
  }
  snapshot.given_steps.assign(search.given_steps.begin(), search.given_steps.end());
  for (const Sequence& seed : search.seeds) add_table(snapshot.seeds).messages = seed;
  snapshot.unswept.assign(search.unswept.begin(), search.unswept.end());
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(saved::Snapshot::Pack(builder, &snapshot));
  return seal(bytes_of(builder), snapshot_kind, search.options);
}

std::optional<Bytes> restore_search(Search& search, ByteView bytes) {
  const auto snapshot = unpacked<saved::Snapshot>(unseal(bytes, snapshot_kind, search.options).value_or(""));
  if (!snapshot || !is_sound(*snapshot)) return std::nullopt;
  search.random = Random(snapshot->random);
  search.corpus.selector = snapshot->selector;
  search.corpus.seen.insert(snapshot->seen.begin(), snapshot->seen.end());
  std::vector<Input> accepted;
  for (const auto& entry : snapshot->entries) {
    const auto outcome = static_cast<Outcome>(entry->outcome);
    search.corpus.index({entry->setup,
                         entry->message,
                         outcome,
                         static_cast<Novelty>(entry->novelty),
                         {entry->finds, entry->seconds}});
    if (outcome == Outcome::complete) accepted.push_back(entry->message);
  }
  search.infer_framing_from(accepted);
  for (const auto& probe : snapshot->probes)
    search.machine.probes.push_back({probe->message, probe->ignored, probe->is_needed});
  search.machine.states.clear();
  for (const auto& state : snapshot->states) {
    State& to = search.machine.states.emplace_back(
        State{.tried = state->tried, .yield = {state->finds, state->seconds}});
    if (!state->is_live) continue;
    to.ways.push_back(state->way);
    for (const auto& transition : state->next) to.next[transition->message] = transition->to;
  }
  search.given_steps.insert(snapshot->given_steps.begin(), snapshot->given_steps.end());
  for (const auto& seed : snapshot->seeds) search.seeds.push_back(seed->messages);
  search.unswept.assign(snapshot->unswept.begin(), snapshot->unswept.end());
  return snapshot->general;
}

}  // namespace feeler::sequences
