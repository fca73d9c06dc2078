#include "host/search/sequences/search.hpp"

#include <algorithm>

#include "host/core/carry.hpp"

namespace feeler::sequences {
namespace {

constexpr std::size_t most_kept_from_an_answer = 12, most_trims = 16, most_unfollowed = 1024;
constexpr std::size_t most_probes = 32, most_slow_probes = 16, longest_probe = 96;
/// A sweep with more runs of equal results than this shows no fields, and one with more details an echo.
constexpr std::size_t most_runs = 24, most_sweep_details = 64, last_selector = 16, most_pair_sweeps = 4;
/// A result that so many candidates of a sweep of the type have is no sign of a type.
constexpr std::ptrdiff_t usual_types = 192;
constexpr std::size_t tournament_size = 4, pairs_to_judge_a_counter = 96, framing_tests = 6;
/// A new probe may split known states, so their transitions are tried again while they are few.
constexpr std::size_t few_transitions = 48;

bool is_alike(const Result& a, const Result& b) { return a.outcome == b.outcome && a.detail == b.detail; }

double worth_of(Novelty novelty) { return novelty == Novelty::verdict ? 3 : 1; }

}  // namespace

void Account::add(double finds, double seconds) const {
  for (Yield* yield : {work, source}) {
    if (yield != nullptr) yield->finds += finds, yield->seconds += seconds;
  }
}

Search::Search(SearchOptions given)
    : options(std::move(given)),
      random(options.seed ^ stable_hash("sequences")),
      exchange(options.device),
      costs(options.device),
      editor(options, random),
      corpus(options.device, gauge, options.prefix.size()),
      machine(gauge) {}

Job<std::vector<Result>> Search::ask(Account account, Query query) {
  if (query.candidates.empty()) co_return std::vector<Result>();
  query.wants.detail = true;
  query.wants.cycles = device().cycles && gauge.quality() != CounterQuality::noise;
  query.from_start = !device().keeps_setup;
  account.add(0, costs.note_query(query));
  guided::Exchange::Waiter waiter{exchange, std::move(query)};
  const Answer& answer = co_await waiter;
  account.add(0, costs.note_answer(answer));
  for (std::size_t i = 0; i < answer.results.size(); ++i) {
    if (!is_fault(answer.results[i].outcome)) continue;
    has_met_fault = true;
    ++corpus.type_of(answer.query.input(i)).faults;
  }
  co_return answer.results;
}

Job<std::vector<Result>> Search::run_each(Account account, Setup setup, Sequence messages,
                                          bool with_replies) {
  std::vector<Result> results;
  while (results.size() < messages.size()) {
    Query query{.setup = setup, .wants = {.reply = with_replies && device().keeps_setup && device().replies}};
    query.candidates.assign(messages.begin() + std::ssize(results), messages.end());
    std::vector<Result> more = co_await ask(account, query);
    for (Result& result : more) {
      const Input& message = messages[results.size()];
      const bool may_move_on = may_be_step(message, result.outcome) && result.outcome == Outcome::complete &&
                               !machine.is_inert(message);
      results.push_back(std::move(result));
      if (may_move_on && !device().keeps_setup) break;
    }
  }
  co_return results;
}

Job<Result> Search::run(Account account, Setup setup, Input message, bool with_reply) {
  const Sequence messages(1, message);
  const std::vector<Result> results = co_await run_each(account, std::move(setup), messages, with_reply);
  co_return results[0];
}

Job<std::vector<Result>> Search::explore(Account account, Query query, std::optional<std::size_t> swept_at) {
  std::vector<Result> results = co_await ask(account, query);
  std::set<std::optional<std::uint16_t>> details;
  for (const Result& result : results) details.insert(result.detail);
  if (details.size() > most_sweep_details) {
    for (Result& result : results) result.detail = results[0].detail;
  }
  co_await absorb(account, query, results);
  if (swept_at && results.size() == editor.bytes().size())
    co_await keep_limits(account, query, results, *swept_at);
  co_return results;
}

Job<> Search::absorb(Account account, Query query, std::vector<Result> results) {
  std::size_t kept = 0;
  Input message;
  // Neighbours mostly behave alike, unless the candidates choose the type of message.
  const bool is_one_type =
      !query.candidates.empty() &&
      corpus.type_name(query.input(0)) == corpus.type_name(query.input(results.size() - 1)) &&
      query.prefix.size() > corpus.selector;
  const std::size_t middle = results.size() / 2;
  if (!is_one_type && query.prefix.size() == corpus.selector && middle > 0 &&
      std::ranges::count(results, results[middle]) >= usual_types)
    corpus.note_usual(query.input(middle), results[middle]);
  for (std::size_t i = 0; i < results.size() && kept < most_kept_from_an_answer; ++i) {
    if (is_one_type && i > 0 && results[i] == results[i - 1]) continue;
    message.assign(query.prefix).append(query.candidates[i]).append(query.tail);
    if (corpus.judge(message, results[i]) == Novelty::none) continue;
    const Result again = co_await consider(account, query.setup, message);
    kept += again.outcome != Outcome::complete && query.prefix.size() <= corpus.selector ? 0 : 1;
  }
  if (results.empty() || !device().cycles || gauge.pairs() >= pairs_to_judge_a_counter) co_return;
  const std::size_t sample = random.below(results.size());
  if (is_verdict(results[sample].outcome)) co_await consider(account, query.setup, query.input(sample));
}

Job<> Search::keep_limits(Account account, Query query, std::vector<Result> results, std::size_t at) {
  std::vector<std::size_t> ends;  // of the runs of accepted values
  std::size_t runs = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const bool is_first = i == 0 || !is_alike(results[i], results[i - 1]);
    const bool is_last = i + 1 == results.size() || !is_alike(results[i], results[i + 1]);
    runs += is_first;
    if ((is_first || is_last) && results[i].outcome == Outcome::complete) ends.push_back(i);
  }
  const bool is_free = runs == 1 && !ends.empty() && results.front().cycles == results.back().cycles;
  const bool is_whole = results[0].outcome != Outcome::incomplete && is_verdict(results[0].outcome);
  if (runs == 1 && is_whole && at == options.prefix.size() && !query.tail.empty() && !has_carry(query.tail) &&
      editor.framing.empty() && machine.state_after(query.setup) && paired_.size() < most_pair_sweeps &&
      paired_.insert(query.setup).second)
    unpaired.push_back({query.setup, query.prefix, query.tail.substr(1)});
  if (is_free && at == corpus.selector && at < last_selector && at + 1 < query.input_size(0))
    ++corpus.selector;
  if (runs == 1 || runs > most_runs || at == corpus.selector) co_return;
  for (const std::size_t end : ends) {
    const Input message = query.input(end);
    if (corpus.claim_limit(message, at)) co_await consider(account, query.setup, message, Novelty::limit);
  }
}

Job<Result> Search::consider(Account account, Setup setup, Input message, Novelty least) {
  // Going back to the start is too dear to run it twice on a device that does not do so by itself.
  Query query{.setup = setup, .prefix = message};
  query.candidates.resize(device().keeps_setup ? 2 : 1);
  const std::vector<Result> both = co_await ask(account, query);
  Result result = both.front();
  const Result& again = both.back();
  if (!is_verdict(result.outcome) || again.outcome != result.outcome) co_return result;
  if (result.detail != again.detail) corpus.type_of(message).has_noisy_details = true;
  if (result.cycles && again.cycles) {
    gauge.add(with_values(message).size(), *result.cycles, *again.cycles);
    result.cycles = std::min(result.cycles, again.cycles);
  }
  const Novelty novelty = std::max(corpus.judge(message, result), least);
  if (novelty == Novelty::none || corpus.entries.size() >= Corpus::most_entries) co_return result;

  if (least == Novelty::none && !machine.state_after(setup)) {
    setup = co_await trim(account, std::move(setup), message, result);
    if (corpus.judge(message, result) == Novelty::none) co_return result;
  }
  account.add(worth_of(novelty), 0);
  const bool was_framed = !editor.framing.empty();
  keep({std::move(setup), std::move(message), result.outcome, novelty}, result);
  if (!was_framed && !editor.framing.empty()) co_await test_framing(account);
  co_return result;
}

/// Similar messages may fit a checksum or a length by chance. Then the device takes them with a wrong one
/// too.
Job<> Search::test_framing(Account account) {
  const Framing framing = editor.framing;
  std::size_t tested = 0, accepted = 0;
  for (std::size_t index = 0; index < corpus.entries.size() && tested < framing_tests; ++index) {
    const Entry& entry = corpus.entries[index];
    if (entry.outcome != Outcome::complete || has_carry(entry.message) || !framing.unwrap(entry.message))
      continue;
    Input wrong = entry.message;
    const std::size_t at = framing.checksum ? wrong.size() - 1 : framing.length->at;
    if (at >= wrong.size()) continue;
    wrong[at] ^= 1;
    const Result result = co_await run(account, entry.setup, wrong);
    ++tested;
    accepted += result.outcome == Outcome::complete;
  }
  if (2 * accepted > tested) editor.framing = {};
}

Job<Setup> Search::trim(Account account, Setup setup, Input message, Result result) {
  const std::size_t fixed = fixed_steps(setup);
  const bool is_known = std::ranges::count(corpus.entries, setup, &Entry::setup) != 0;
  std::size_t trims = is_known ? most_trims : 0;
  for (std::size_t chunk = std::max<std::size_t>(setup.size() / 4, 1); chunk > 0; chunk /= 2) {
    for (std::size_t end = setup.size(); end >= fixed + chunk && trims < most_trims; end -= chunk, ++trims) {
      Setup shorter = setup;
      shorter.erase(shorter.begin() + static_cast<long>(end - chunk),
                    shorter.begin() + static_cast<long>(end));
      const Result after = co_await run(account, shorter, message);
      if (corpus.agree(message, after, result)) setup = std::move(shorter);
    }
  }
  co_return setup;
}

void Search::keep(Entry entry, const Result& result) {
  const std::size_t index = corpus.entries.size();
  const bool is_accepted = entry.outcome == Outcome::complete;
  const bool opens_type = is_accepted && !corpus.type_of(entry.message).is_accepted;
  const bool is_example = std::ranges::any_of(
      corpus.examples, [&](std::size_t example) { return corpus.entries[example].message == entry.message; });
  corpus.add(std::move(entry), result);
  const auto& [setup, message, outcome, novelty, yield] = corpus.entries[index];

  const bool is_whole = outcome != Outcome::incomplete && outcome != Outcome::wrong_length;
  if (novelty == Novelty::verdict && device().sweeps) unswept.push_back(index);
  // A known message that shows something new depends on the state.
  if (is_whole && (novelty == Novelty::verdict || is_example) && corpus.type_of(message).is_known)
    offer_probe(message);
  if (may_be_step(message, outcome) && (is_accepted || novelty == Novelty::verdict))
    follow_later(setup, message, is_accepted && novelty > Novelty::cycles);
  if (!is_accepted) return;

  unreported.emplace_back(setup, message);
  if (novelty == Novelty::verdict && may_be_step(message, outcome)) unrepeated.push_back(index);
  if (opens_type && device().replies) uncarried.push_back(index);
  if (const auto state = machine.state_after(setup); opens_type && state > 0U) opened.push_back(*state);
  ++accepted_;
  if (accepted_ == 6 || accepted_ == 12 || accepted_ == 24) {
    std::vector<Input> samples;
    for (const Entry& known : corpus.entries) {
      if (known.outcome == Outcome::complete && known.novelty != Novelty::limit)
        samples.push_back(known.message);
    }
    infer_framing_from(samples);
  }
}

void Search::offer_probe(const Input& message) {
  if (message.size() > longest_probe && !machine.probes.empty()) return;
  if (!machine.add_probe(message, device().sweeps ? most_probes : most_slow_probes)) return;
  std::vector<Case> known;
  for (const State& state : machine.states) {
    for (const auto& [step, to] : state.next) {
      if (known.size() > few_transitions) return;
      known.emplace_back(state.ways[0], step);
    }
  }
  for (const Case& transition : known) follow_later(transition.setup, transition.input(), false);
}

void Search::follow_later(const Setup& setup, const Input& message, bool is_urgent) {
  const Case transition(setup, message);
  if (std::ranges::count(unfollowed, transition) != 0) return;
  unfollowed.insert(is_urgent ? unfollowed.begin() : unfollowed.end(), transition);
  if (unfollowed.size() > most_unfollowed) unfollowed.pop_back();
}

void Search::infer_framing_from(const std::vector<Input>& samples) {
  if (options.framing || device().fix_up || device().diagnostics || !editor.framing.empty()) return;
  const Framing found = infer_framing(samples);
  if (options.prefix.size() + found.overhead() < options.max_len) editor.framing = found;
}

bool Search::may_be_step(ByteView message, Outcome outcome) const {
  if (!device().diagnostics)
    return is_verdict(outcome) && (device().keeps_setup || outcome != Outcome::incorrect);
  if (outcome != Outcome::complete || message.empty()) return false;
  // These end the conversation, belong to an unlock or a transfer, or are no requests.
  constexpr ByteView left_out = "\x11\x20\x82\x27\x34\x35\x36\x37\x7f";
  const bool erases = byte_at(message, 0) == sid::routine_control && message.size() >= 4 &&
                      message.substr(2, 2) == ByteView("\xff\x00", 2);
  return left_out.find(message[0]) == ByteView::npos && !erases &&
         !service_of(device().diagnostics->protocol, byte_at(message, 0)).read_only;
}

std::size_t Search::fixed_steps(const Setup& setup) const {
  std::size_t count = given_steps.empty() ? 0 : setup.size();
  while (count > 0 && !given_steps.contains(setup[count - 1])) --count;
  return count;
}

StateId Search::pick_state() {
  const std::vector<StateId> live = machine.live_states();
  StateId best = random.pick(live);
  for (std::size_t round = 1; round < tournament_size; ++round) {
    const StateId other = random.pick(live);
    if (machine.states[other].yield.rate(costs.unit()) > machine.states[best].yield.rate(costs.unit()))
      best = other;
  }
  return best;
}

Setup Search::way_into(StateId state) {
  const std::vector<Setup>& ways = machine.states[state].ways;
  return random.chance(0.6) ? ways[0] : random.pick(ways);
}

Input Search::pick_message() {
  const std::size_t example = corpus.examples.empty() ? 0 : random.pick(corpus.examples);
  const Entry& any = random.chance(0.5) ? corpus.entries[example] : random.pick(corpus.entries);
  const Entry& other = corpus.entries[example];
  return (any.outcome == Outcome::complete ? any : other).message;
}

Start Search::pick_start() {
  if (random.chance(0.3)) {
    const StateId state = pick_state();
    return {way_into(state), pick_message(), &machine.states[state].yield};
  }
  const auto promise = [&](const Entry& entry) {
    return entry.yield.rate(costs.unit()) * (entry.outcome == Outcome::complete ? 3 : 1);
  };
  Entry* best = &random.pick(corpus.entries);
  for (std::size_t round = 1; round < tournament_size; ++round) {
    Entry& other = random.pick(corpus.entries);
    if (promise(other) > promise(*best)) best = &other;
  }
  return {best->setup, best->message, &best->yield};
}

}  // namespace feeler::sequences
