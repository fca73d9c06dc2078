#include "host/search/guided/walk.hpp"

#include <algorithm>

namespace feeler::guided {
namespace {

StatePath extended(const StatePath& trail, std::uint32_t label) {
  return label == trail[0] ? trail : StatePath{label, trail[0], trail[1]};
}

std::uint32_t label_of(StateId state) { return state + 1U; }

}  // namespace

Walk::Walk(Search& search, StateId state, const Node& node)
    : search_(search),
      setup_(search.model.states[state].setup),
      prefix_(node.prefix),
      state_(state),
      trail_(node.trail),
      stops_{{node.prefix.size(), state}},
      focus_(node.prefix.size()) {}

Job<StateId> Walk::sweep_fully() {
  Model& model = search_.model;
  const Site site{setup_, prefix_, {}};
  Readings readings = co_await search_.prober.ask(site, search_.alphabet.all());
  State fingerprint;
  fingerprint.setup = setup_;
  fingerprint.missing = std::max(search_.options.device.min_input, prefix_.size() + 1) - prefix_.size() - 1;
  fingerprint.marks = marks_of(readings);
  if (const auto known = model.find(fingerprint)) co_return *known;

  // What was not run may be anything.
  std::vector<Symbol> ran;
  Readings known_part;
  for (Symbol symbol = 0; symbol < readings.size(); ++symbol) {
    if (!readings[symbol].is_avoided) ran.push_back(symbol), known_part.push_back(readings[symbol]);
  }
  if (!ran.empty() && ran.size() < readings.size()) {
    if (const auto like = model.match(setup_, ran, known_part, no_state)) co_return *like;
  }

  // Noise shows up as new states, so these are the sweeps to audit.
  const Trust& trust = search_.prober.trust;
  if (trust.noisy() ||
      search_.random.chance(trust.unproven() ? tuning::early_audit_chance : tuning::audit_chance)) {
    co_await search_.prober.confirm(site, search_.alphabet.all(), readings);
    fingerprint.marks = marks_of(readings);
  }
  if (trust.noisy() && !model.find(fingerprint)) {
    co_await search_.prober.confirm(site, search_.alphabet.all(), readings);
    fingerprint.marks = marks_of(readings);
  }
  const std::size_t count = model.states.size();
  const StateId id = model.add(std::move(fingerprint));
  if (model.states.size() > count) note_new_state(id);
  co_return id;
}

void Walk::note_new_state(StateId id) {
  const State& state = search_.model.states[id];
  if (state.accepted > 0 || prefix_ == search_.options.prefix) {
    const bool free_text = state.wide && prefix_ != search_.options.prefix;
    search_.add_word_site(
        {.site = {setup_, prefix_, {}},
         .needs_tail = true,
         .handicap = free_text ? tuning::text_state_word_handicap : tuning::state_word_handicap});
  }
  if (setup_ != 0) return;
  // What the device's state forbids here may be allowed after a set-up.
  std::size_t retried = 0;
  for (Symbol symbol = 0; symbol < state.marks.size() && retried < tuning::most_blocked_retries; ++symbol) {
    if (kind_of(state.marks[symbol]) != MarkKind::blocked) continue;
    ++retried;
    for (const Setup& setup : search_.options.device.setups) {
      const auto other = search_.prober.id_of(setup);
      if (other && *other != 0) search_.seeds.push_back({*other, prefix_ + search_.alphabet[symbol]});
    }
  }
}

/// One symbol from each class is enough to recognise a state, though not to discover one.
Job<StateId> Walk::identify(StateId likely) {
  Model& model = search_.model;
  const double ratio = search_.prober.full_sweep_ratio(prefix_.size(), model.classes.count());
  const bool narrow = likely != no_state && model.states[likely].narrow();
  // Binary data has few classes, so a sample is blind to the one byte that matters.
  const bool uncharted = !model.textual() && likely == no_state;
  const double full_chance = !uncharted               ? tuning::full_sweep_chance / ratio
                             : search_.corpus.empty() ? 1
                                                      : tuning::full_sweep_chance;
  if (ratio > tuning::worth_sampling && !narrow && model.states.size() > 4 &&
      !search_.random.chance(full_chance)) {
    const std::vector<Symbol> sample = model.classes.sample(search_.random);
    const Candidates candidates = search_.alphabet.spell(sample);
    const Site site{setup_, prefix_, {}};
    Readings readings = co_await search_.prober.ask(site, candidates);
    auto state = model.match(setup_, sample, readings, likely);
    if (!state && search_.prober.trust.noisy()) {
      co_await search_.prober.confirm(site, candidates, readings);
      state = model.match(setup_, sample, readings, likely);
    }
    if (state) co_return *state;
  }
  co_return co_await sweep_fully();
}

/// Text goes on under the opener that it had, and else has just been opened by the latest byte.
StateId Walk::told_apart(StateId next) {
  if (!search_.model.states[next].wide || !search_.model.textual() || prefix_.empty() ||
      !search_.tries(tuning::text_openers))
    return next;
  const char last = prefix_.back();
  const char opener = is_word_byte(last) || !is_text(last) ? 'a' : std::max(last, ' ');
  return search_.model.variant(next, state().wide && state().opener ? state().opener : opener);
}

void Walk::arrive(StateId state) {
  state_ = state;
  trail_ = extended(trail_, label_of(state));
  stops_.push_back({prefix_.size(), state});
  search_.model.latest_prefix = prefix_;
  const Novelty novelty = search_.feedback.observe(trail_);
  const bool shortcut = search_.model.is_shortcut(state, prefix_.size());
  if (novelty == Novelty::none && !shortcut) return;
  if (shortcut && (prefix_.empty() || !is_letter(prefix_.back()))) {
    // A shorter way to a state is a cheaper place to try words.
    const Input& longer = this->state().nodes.front().prefix;
    for (WordSite& place : search_.word_sites) {
      if (place.site.setup == setup_ && place.site.head == longer && place.site.tail.size() <= 2)
        place.site.head = prefix_;
    }
  }
  if (novelty < novelty_) novelty_ = novelty, focus_ = prefix_.size();
  if (this->state().accepted > 0 || this->state().nodes.empty()) {
    search_.model.add_node(state, {.prefix = prefix_, .trail = trail_});
  }
}

Job<> Walk::jump(const Input& prefix) {
  prefix_ = prefix;
  focus_ = prefix.size();
  const StateId state = co_await identify(no_state);
  // The path to here is unknown, so only the state itself can be new.
  const State& found = search_.model.states[state];
  if (!found.nodes.empty()) trail_ = found.nodes.front().trail;
  if (!found.nodes.empty() && found.wide) {
    // Nor is it known what opened this text.
    state_ = state;
    stops_.push_back({prefix_.size(), state});
  } else {
    arrive(state);
  }
}

Job<> Walk::step(Symbol symbol, bool is_thorough) {
  prefix_ += search_.alphabet[symbol];
  Job<StateId> finding = is_thorough ? sweep_fully() : identify(state().edges[symbol].to);
  const StateId next = told_apart(co_await std::move(finding));
  search_.model.link(state_, symbol, next);
  arrive(next);
}

Job<> Walk::append(const Bytes& text, bool keyword) {
  prefix_ += text;
  if (keyword) trail_ = extended(trail_, static_cast<std::uint32_t>(stable_hash(text)) | 1U << 31);
  const StateId next = told_apart(co_await identify(no_state));
  arrive(next);
}

bool Walk::predict(Symbol symbol) {
  const Edge& edge = state().edges[symbol];
  if (edge.repeats < 2 || edge.varies) return false;
  if (search_.model.is_shortcut(edge.to, prefix_.size() + search_.alphabet[symbol].size())) return false;
  if (search_.feedback.foresee(extended(trail_, label_of(edge.to))) != Novelty::none) return false;
  prefix_ += search_.alphabet[symbol];
  arrive(edge.to);
  return true;
}

std::size_t Walk::times_in(StateId state) const { return std::ranges::count(stops_, state, &Stop::state); }

std::optional<Walk::Stop> Walk::last_stop_elsewhere() const {
  const auto found =
      std::find_if(stops_.rbegin(), stops_.rend(), [&](const Stop& stop) { return stop.state != state_; });
  return found == stops_.rend() ? std::nullopt : std::optional(*found);
}

Node* Walk::node_at(const Stop& stop) const {
  std::vector<Node>& nodes = search_.model.states[stop.state].nodes;
  const auto found = std::ranges::find(nodes, ByteView(prefix_).substr(0, stop.size), &Node::prefix);
  return found == nodes.end() ? nullptr : &*found;
}

void Walk::finish(const Bytes& suffix) {
  Input input = prefix_ + suffix;
  for (const Stop& stop : stops_) {
    const Bytes closer = input.substr(stop.size);
    State& state = search_.model.states[stop.state];
    // The first way through a state is worth keeping, however old the state is.
    const Novelty first = search_.feedback.observe(Event{Event::finished_state, stop.state});
    if (first < novelty_) novelty_ = first, focus_ = stop.size;
    if (closer.size() <= tuning::longest_closer || state.closers.empty())
      search_.model.add_closer(stop.state, closer);
    Node* node = node_at(stop);
    if (node && (!node->closer || closer.size() < node->closer->size())) node->closer = closer;
  }
  if (novelty_ != Novelty::none && search_.tries(tuning::forced_tokens)) learn_forced_tokens(input);
  search_.keep(setup_, std::move(input), focus_, novelty_);
}

void Walk::give_up() {
  for (const Stop& stop : stops_) {
    if (Node* node = node_at(stop)) node->failures += !node->closer;
  }
}

/// Bytes that left no choice are a magic value, or a part of a keyword.
void Walk::learn_forced_tokens(const Input& input) {
  const auto forced = [&](std::size_t i) {
    return i + 1 < stops_.size() && search_.model.states[stops_[i].state].accepted == 1 &&
           stops_[i + 1].size == stops_[i].size + 1;
  };
  for (std::size_t first = 0; first < stops_.size(); ++first) {
    if (!forced(first)) continue;
    std::size_t begin = stops_[first].size;
    while (forced(first)) ++first;
    std::size_t end = stops_[first].size;
    const auto letter = std::find_if(input.begin() + begin, input.begin() + end, is_letter);
    if (search_.model.textual() && letter != input.begin() + end) {
      begin = end = letter - input.begin();
      while (begin > 0 && is_letter(input[begin - 1])) --begin;
      while (end < input.size() && is_letter(input[end])) ++end;
    }
    if (end - begin >= 2 && end - begin <= tuning::longest_token)
      search_.corpus.add_token(input.substr(begin, end - begin), false);
  }
}

}  // namespace feeler::guided
