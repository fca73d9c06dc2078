#include "host/search/guided/snapshot.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "host/core/flat.hpp"
#include "host/search/guided_generated.h"
#include "host/search/sealed.hpp"

namespace feeler::guided {
namespace {

namespace saved = saved_guided;
using Builder = flatbuffers::FlatBufferBuilder;

constexpr std::string_view state_kind = "guided 2";
constexpr std::size_t word_site_counts = 9;

template <class Range, class Pack>
auto pack_all(Builder& builder, const Range& range, Pack pack) {
  std::vector<decltype(pack(builder, *range.begin()))> offsets;
  offsets.reserve(range.size());
  for (const auto& item : range) offsets.push_back(pack(builder, item));
  return builder.CreateVector(offsets);
}

auto pack_node(Builder& b, const Node& node) {
  const auto closer = node.closer ? b.CreateString(*node.closer) : 0;
  const auto prefix = b.CreateString(node.prefix);
  return saved::CreateNode(b, prefix, b.CreateVector(node.trail.data(), node.trail.size()), closer,
                           node.visits, node.failures);
}

auto pack_closer(Builder& b, const CompletingSuffix& closer) {
  return saved::CreateCloser(b, b.CreateString(closer.text), closer.score);
}

auto pack_state(Builder& b, const State& state) {
  std::vector<saved::Edge> edges;
  for (Symbol symbol = 0; symbol < state.edges.size(); ++symbol) {
    const Edge& edge = state.edges[symbol];
    if (edge.to != no_state) edges.emplace_back(symbol, edge.to, edge.repeats, edge.varies);
  }
  return saved::CreateState(b, state.setup, state.missing, state.opener, b.CreateVector(state.marks),
                            b.CreateVector(std::vector<std::uint16_t>()), b.CreateVectorOfStructs(edges),
                            pack_all(b, state.nodes, pack_node), pack_all(b, state.closers, pack_closer),
                            state.visits);
}

auto pack_entry(Builder& b, const Entry& entry) {
  return saved::CreateEntry(b, entry.setup, b.CreateString(entry.input), entry.focus,
                            static_cast<std::uint8_t>(entry.novelty), entry.visits);
}

auto pack_seed(Builder& b, const Seed* seed) {
  return saved::CreateEntry(b, seed->setup, b.CreateString(seed->input));
}
auto pack_token(Builder& b, const Token& token) {
  return saved::CreateToken(b, b.CreateString(token.text), token.keyword);
}
auto pack_setup(Builder& b, const Setup& setup) {
  return saved::CreateSetup(b, b.CreateVectorOfStrings(setup));
}

auto pack_word_site(Builder& b, const WordSite& place) {
  std::vector<std::uint32_t> counts{place.visits, place.hits, place.timed};
  counts.insert(counts.end(), place.done.begin(), place.done.end());
  counts.insert(counts.end(), place.stems.begin(), place.stems.end());
  return saved::CreateWordSite(b, place.site.setup, b.CreateString(place.site.head),
                               b.CreateString(place.site.tail), place.needs_tail, place.handicap,
                               b.CreateVector(counts));
}

auto pack_population(Builder& b, const Population& population) {
  std::vector<flatbuffers::Offset<saved::Member>> members;
  for (const Population::Group& group : population.groups()) {
    for (const Member& m : group.members) {
      members.push_back(saved::CreateMember(
          b, m.key, static_cast<std::uint8_t>(group.novelty), m.setup, b.CreateString(m.body), m.mark,
          m.checksum, static_cast<std::int16_t>(m.length_at ? *m.length_at : -1), m.hits, m.visits, m.scans));
    }
  }
  return b.CreateVector(members);
}

auto pack_lead(Builder& b, const std::pair<const double, Lead>& waiting) {
  const auto& [m, at] = waiting.second;
  return saved::CreateLead(b, m.setup, b.CreateString(m.body), m.mark, m.checksum, at, waiting.first);
}

auto pack_survey(Builder& b, const Survey& survey) {
  std::vector<saved::Surveyed> places;
  places.reserve(survey.places.size());
  for (const Survey::Place& place : survey.places) places.emplace_back(place.next, place.texts_in_a_row);
  return b.CreateVectorOfStructs(places);
}

auto pack_checksum(Builder& b, const Framing& framing) {
  const Checksum& sum = *framing.checksum;
  return saved::CreateChecksum(b, sum.kind, sum.start, sum.big_endian, sum.hex, b.CreateString(sum.before),
                               b.CreateString(sum.after));
}

auto pack_seen(Builder& b, const Seen& seen) {
  return b.CreateVector(std::vector(seen.keys().begin(), seen.keys().end()));
}

std::uint64_t hash_of(const std::vector<Bytes>& words) {
  std::uint64_t hash = 0;
  for (const Bytes& word : words) hash = stable_hash(word, hash);
  return hash;
}

bool fits(const Search& search, SetupId setup, const flatbuffers::String& input) {
  return setup < search.prober.setups.size() && input.size() <= search.options.max_len &&
         input.string_view().starts_with(search.options.prefix);
}

bool restore_state(Search& search, const saved::State& from, std::size_t state_count) {
  const std::size_t symbols = search.alphabet.size();
  if (from.marks()->size() != symbols) return false;
  if (from.setup() >= search.prober.setups.size()) return false;
  State state{
      .setup = from.setup(), .missing = from.missing(), .opener = from.opener(), .visits = from.visits()};
  state.marks.assign(from.marks()->begin(), from.marks()->end());
  state.edges.resize(symbols);
  for (const saved::Edge* edge : *from.edges()) {
    if (edge->symbol() >= symbols || edge->to() >= state_count) return false;
    state.edges[edge->symbol()] = {edge->to(), edge->repeats(), edge->varies()};
  }
  for (const saved::Node* node : *from.nodes()) {
    if (node->trail()->size() != StatePath().size() || !fits(search, from.setup(), *node->prefix()))
      return false;
    Node& to = state.nodes.emplace_back(
        Node{.prefix = node->prefix()->str(), .visits = node->visits(), .failures = node->failures()});
    std::copy(node->trail()->begin(), node->trail()->end(), to.trail.begin());
    if (node->closer()) to.closer = node->closer()->str();
  }
  for (const saved::Closer* closer : *from.closers())
    state.closers.push_back({closer->text()->str(), closer->score()});
  const std::size_t id = search.model.states.size();
  return search.model.add(std::move(state)) == id;
}

bool restore_corpus(Search& search, const saved::Snapshot& from) {
  for (const saved::Entry* entry : *from.kept()) {
    if (!fits(search, entry->setup(), *entry->input()) || entry->novelty() >= static_cast<int>(Novelty::none))
      return false;
    search.corpus.kept.push_back({entry->setup(), entry->input()->str(), entry->focus(),
                                  static_cast<Novelty>(entry->novelty()), entry->visits()});
  }
  for (const saved::Entry* seed : *from.seeds()) {
    if (!fits(search, seed->setup(), *seed->input())) return false;
    search.seeds.push_back({seed->setup(), seed->input()->str()});
  }
  for (const saved::Token* token : *from.tokens()) {
    if (token->text()->size() == 0) return false;
    search.corpus.add_token(token->text()->str(), token->keyword());
  }
  for (const std::uint64_t key : *from.inputs()) search.corpus.inputs.insert(key);
  for (const std::uint64_t key : *from.signatures()) search.feedback.memory(Memory::places).insert(key);
  return true;
}

bool restore_population(Search& search, const saved::Snapshot& from) {
  if (!from.members() || !from.checksums()) return true;
  Population& population = search.population;
  for (const saved::Checksum* sum : *from.checksums()) {
    if (sum->kind() >= checksum_kinds().size()) return false;
    population.framings.push_back({Checksum{sum->kind(), sum->start(), sum->big_endian(), sum->hex(),
                                            sum->before()->str(), sum->after()->str()}});
    if (population.framings.back().overhead() > search.options.max_len) return false;
  }
  for (const saved::Member* m : *from.members()) {
    if (!fits(search, m->setup(), *m->body()) || m->novelty() >= static_cast<unsigned>(Novelty::none) ||
        m->checksum() >= population.framings.size())
      return false;
    search.feedback.memory(Memory::executions).insert(m->key());
    Member* member =
        population.offer({m->key(), static_cast<Novelty>(m->novelty()), Memory::executions, true}, m->mark(),
                         0, search.random);
    if (!member) return false;
    *member = {.setup = m->setup(),
               .body = m->body()->str(),
               .mark = m->mark(),
               .checksum = m->checksum(),
               .key = m->key(),
               .hits = m->hits(),
               .visits = m->visits(),
               .scans = m->scans()};
    if (m->length_at() >= 0) member->length_at = m->length_at();
  }
  return true;
}

/// A lead that has outgrown the longest input could never have been followed.
void restore_leads(Search& search, const saved::Snapshot& from) {
  if (!from.leads()) return;
  for (const saved::Lead* lead : *from.leads()) {
    if (!fits(search, lead->setup(), *lead->body()) ||
        lead->checksum() >= search.population.framings.size() || !std::isfinite(lead->cost()))
      continue;
    search.leads.add_at_cost(
        {{lead->setup(), lead->body()->str(), lead->mark(), lead->checksum()}, lead->at()}, lead->cost());
  }
}

void restore_survey(Survey& survey, const saved::Snapshot& from) {
  if (!from.surveyed()) return;
  for (const saved::Surveyed* place : *from.surveyed())
    survey.places.push_back({place->next(), place->texts_in_a_row()});
}

bool restore_words(Search& search, const saved::Snapshot& from) {
  for (const flatbuffers::String* word : *from.heard()) search.options.dictionary.push_back(word->str());
  const bool same_dictionary = hash_of(search.options.dictionary) == from.dictionary_hash();
  for (const saved::WordSite* place : *from.word_sites()) {
    const auto& counts = *place->counts();
    if (counts.size() != word_site_counts || !fits(search, place->setup(), *place->head())) return false;
    search.word_sites.push_back({.site = {place->setup(), place->head()->str(), place->tail()->str()},
                                 .needs_tail = place->needs_tail(),
                                 .handicap = place->handicap(),
                                 .visits = same_dictionary ? counts[0] : 0,
                                 .hits = counts[1],
                                 .timed = counts[2],
                                 .done = {same_dictionary ? counts[3] : 0, counts[4], counts[5], counts[6]},
                                 .stems = {counts[7], counts[8]}});
  }
  return true;
}

}  // namespace

Bytes save_search(const Knowledge& knowledge, std::size_t given_words) {
  const Search& search = knowledge.search;
  std::vector<const Seed*> seeds;
  for (const Seed& seed : knowledge.seeds_in_study) seeds.push_back(&seed);
  for (const Seed& seed : search.seeds) seeds.push_back(&seed);
  for (const Seed& seed : knowledge.unfinished_seeds) seeds.push_back(&seed);
  const std::vector<Bytes>& words = search.options.dictionary;
  const std::vector<Bytes> heard(words.begin() + std::min(given_words, words.size()), words.end());
  std::vector<std::uint16_t> inner_classes(search.alphabet.size());
  for (Symbol symbol = 0; symbol < inner_classes.size(); ++symbol)
    inner_classes[symbol] = search.model.inner_classes.of(symbol);

  Builder b;
  const Trust& trust = search.prober.trust;
  b.Finish(saved::CreateSnapshot(
      b, search.random.state(), pack_all(b, search.prober.setups, pack_setup),
      pack_all(b, search.model.states, pack_state), pack_all(b, search.corpus.kept, pack_entry),
      pack_all(b, seeds, pack_seed), pack_all(b, search.corpus.tokens, pack_token),
      b.CreateVectorOfStrings(heard), pack_all(b, search.word_sites, pack_word_site),
      b.CreateVector(inner_classes), pack_seen(b, search.feedback.memory(Memory::paths)),
      pack_seen(b, search.corpus.inputs), pack_seen(b, search.feedback.memory(Memory::places)),
      hash_of(words), trust.compared, trust.differed, trust.details, trust.cycles, trust.end_offset_is_open,
      knowledge.exploration.peeks, knowledge.exploration.revivals, pack_population(b, search.population),
      pack_all(b, std::span(search.population.framings).subspan(1), pack_checksum),
      knowledge.enumeration.is_done, pack_all(b, search.leads.by_cost(), pack_lead), trust.rejects_late,
      pack_survey(b, knowledge.survey)));
  return seal(bytes_of(b), state_kind, search.options);
}

bool restore_search(Knowledge& knowledge, ByteView sealed) {
  Search& search = knowledge.search;
  const auto root = verified<saved::Snapshot>(unseal(sealed, state_kind, search.options).value_or(""));
  if (!root) return false;
  const saved::Snapshot& from = *root;

  search.random = Random(from.random());
  knowledge.exploration = {from.peeks(), from.revivals()};
  search.prober.trust = {from.compared(),
                         from.differed(),
                         from.details(),
                         from.cycles() && search.options.device.cycles,
                         from.end_offset_is_open(),
                         from.rejects_late()};
  for (std::size_t id = 1; id < from.setups()->size(); ++id) {
    Setup& setup = search.prober.setups.emplace_back();
    const auto* steps = from.setups()->Get(id)->steps();
    if (!steps) return false;
    for (const flatbuffers::String* step : *steps) setup.push_back(step->str());
  }
  for (const saved::State* state : *from.states()) {
    if (!restore_state(search, *state, from.states()->size())) return false;
  }
  for (const std::uint64_t key : *from.paths()) search.feedback.memory(Memory::paths).insert(key);
  const std::vector<std::uint16_t> inner_classes(from.inner_classes()->begin(), from.inner_classes()->end());
  if (inner_classes.size() != search.alphabet.size()) return false;
  search.model.inner_classes.refine(inner_classes);
  knowledge.enumeration.is_done = from.enumerated();
  if (!restore_corpus(search, from) || !restore_population(search, from)) return false;
  restore_leads(search, from);
  restore_survey(knowledge.survey, from);
  return restore_words(search, from);
}

Learned describe(const Search& search) {
  Learned learned;
  for (const Token& token : search.corpus.tokens) learned.tokens.push_back(token.text);
  for (const State& state : search.model.states) {
    const std::size_t id = learned.states.size();
    LearnedState& shown = learned.states.emplace_back();
    shown.setup = search.prober.setups[state.setup];
    shown.accepted = state.accepted;
    if (!state.nodes.empty()) {
      const Node& example = state.nodes.front();
      shown.example = example.prefix;
      shown.closer = example.closer;
    }
    std::map<StateId, std::vector<Bytes>> symbols;
    for (Symbol symbol = 0; symbol < state.edges.size(); ++symbol) {
      const StateId to = state.edges[symbol].to;
      if (to != no_state && is_accepted(state.marks[symbol])) symbols[to].push_back(search.alphabet[symbol]);
    }
    for (auto& [to, list] : symbols) learned.transitions.push_back({id, to, std::move(list)});
  }
  return learned;
}

}  // namespace feeler::guided
