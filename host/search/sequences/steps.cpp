// Varies the steps of a case, and repeats one until something fills up.
#include <algorithm>

#include "host/core/carry.hpp"
#include "host/search/sequences/jobs.hpp"

namespace feeler::sequences {
namespace {

constexpr std::size_t most_steps = 48, most_step_changes = 3, most_copies = 4, last_messages = 12;
/// A byte counter wraps after 256 steps. A device with no sweeps is too slow, and may wear.
constexpr std::size_t most_repeats = 300, most_slow_repeats = 40;
/// Where a running counter is looked for, and where it may count by more than one.
constexpr std::size_t counter_window = 24, stride_window = 8;

/// A message that may be a step. Where there is a guard, it has run as an input.
std::optional<Input> pick_step(Search& search, const MessageType* type = nullptr) {
  const Corpus& corpus = search.corpus;
  for (int tries = 0; tries < 8; ++tries) {
    const bool is_example = !corpus.examples.empty() && search.random.chance(0.5);
    const Entry& entry = corpus.entries[type != nullptr ? search.random.pick(type->entries)
                                        : is_example    ? search.random.pick(corpus.examples)
                                                        : search.random.below(corpus.entries.size())];
    if (search.may_be_step(entry.message, entry.outcome) &&
        (entry.outcome == Outcome::complete || tries >= 6))
      return entry.message;
  }
  return std::nullopt;
}

/// Puts another message of the same type in its place, such as one with a field at its other limit.
void replace_by_sibling(Search& search, Input& step) {
  const MessageType& type = search.corpus.type_of(step);
  if (!type.entries.empty()) step = pick_step(search, &type).value_or(step);
}

void change_bytes(Search& search, Input& step) {
  const Query query = variations_of(search, {}, step);
  if (!query.candidates.empty()) step = query.input(search.random.below(query.candidates.size()));
}

void change_steps(Search& search, Setup& steps) {
  Random& random = search.random;
  const std::size_t fixed = search.fixed_steps(steps), loose = steps.size() - fixed;
  const auto gap = steps.begin() + static_cast<long>(fixed + random.below(loose + 1));
  const auto step = steps.begin() + static_cast<long>(fixed + random.below(std::max<std::size_t>(loose, 1)));
  switch (loose == 0 ? 0 : random.below(9)) {
    case 0:
    case 1:
      if (const auto added = pick_step(search)) steps.insert(random.chance(0.5) ? steps.end() : gap, *added);
      break;
    case 2:
      steps.erase(step);
      break;
    case 3:
      steps.insert(step, 1 + random.below(most_copies), Input(*step));
      break;
    case 4:
      std::swap(*step, steps[fixed + random.below(loose)]);
      break;
    case 5: {
      const Entry& other = random.pick(search.corpus.entries);
      const std::size_t first = search.fixed_steps(other.setup);
      steps.erase(gap, steps.end());
      steps.insert(
          steps.end(),
          other.setup.begin() + static_cast<long>(first + random.below(other.setup.size() - first + 1)),
          other.setup.end());
      if (search.may_be_step(other.message, other.outcome)) steps.push_back(other.message);
      break;
    }
    case 6:
      replace_by_sibling(search, *step);
      break;
    default:
      search.device().keeps_setup ? change_bytes(search, *step) : replace_by_sibling(search, *step);
  }
}

/// The field that counts: a byte, and its neighbour that takes the overflow.
struct Counter {
  std::size_t at = 0;
  unsigned stride = 0;  ///< zero if the step is repeated as it is
  int overflow = 0;     ///< -1 for a big-endian number, 1 for a little-endian one, 0 for a single byte

  void advance(Input& body) const {
    const unsigned value = byte_at(body, at) + stride;
    body[at] = static_cast<char>(value);
    const std::size_t next = at + overflow;
    if (value > 0xff && overflow != 0 && next < body.size()) ++body[next];
  }
};

/// Finds what must change in a step for the device to take it a second time.
Job<std::optional<Counter>> find_counter(Search& search, Account account, Setup setup, Input message) {
  Editor& editor = search.editor;
  const std::vector<Segment> segments = editor.segments_of(message);
  const Input body = editor.body_of(message);
  const Setup after = joined(setup, message);
  const int overflow = static_cast<int>(search.random.below(3)) - 1;
  std::vector<Counter> counters(1);
  Sequence seconds(1, message);
  for (const Segment& segment : segments) {
    for (std::size_t i = 0; i < segment.middle.size() && counters.size() <= counter_window; ++i) {
      const Counter counter{segment.before.size() + i, 1, overflow};
      Input next = body;
      counter.advance(next);
      if (search.corpus.type_name(next) != search.corpus.type_name(body)) continue;
      counters.push_back(counter);
      seconds.push_back(editor.framing.wrap(next));
    }
  }
  const Query query{.setup = after, .candidates = seconds};
  const std::vector<Result> results = co_await search.ask(account, query);
  co_await search.absorb(account, query, results);

  // A device may accept a duplicate and do nothing, so a change that it treats otherwise comes first.
  std::vector<Counter> working;
  for (std::size_t i = 1; i < results.size(); ++i) {
    if (results[i].outcome == Outcome::complete && !search.corpus.agree(message, results[i], results[0]))
      working.push_back(counters[i]);
  }
  const bool repeats = results[0].outcome == Outcome::complete;
  if (!working.empty() && (!repeats || search.random.chance(0.5))) co_return search.random.pick(working);
  if (repeats) co_return search.random.chance(0.75) ? counters[0] : search.random.pick(counters);
  if (results[0].outcome == Outcome::blocked || !search.device().sweeps) co_return std::nullopt;

  // An offset or an address counts by the size of the data.
  for (std::size_t i = 1; i < std::min(counters.size(), stride_window); ++i) {
    const std::size_t at = counters[i].at;
    const std::vector<Bytes> values = editor.values_near(0, SIZE_MAX);
    const Query sweep = editor.sweep(after, body.substr(0, at), values, body.substr(at + 1));
    const std::vector<Result> swept = co_await search.explore(account, sweep);
    const auto found = std::ranges::find(swept, Outcome::complete, &Result::outcome);
    if (found == swept.end() || swept.size() != values.size()) continue;
    const unsigned stride = (byte_at(values[found - swept.begin()], 0) - byte_at(body, at)) & 0xffU;
    co_return Counter{at, stride, overflow};
  }
  co_return std::nullopt;
}

/// How many of the steps the device accepts in a row. Nothing if one brings it down.
Job<std::optional<std::size_t>> count_accepted(Search& search, Account account, Setup setup, Sequence steps) {
  const auto is_down = [](const Result& result) {
    return is_fault(result.outcome) || result.outcome == Outcome::avoided;
  };
  if (!search.device().keeps_setup) {
    const Query query{.setup = setup, .candidates = steps};
    const std::vector<Result> results = co_await search.ask(account, query);
    if (std::ranges::any_of(results, is_down)) co_return std::nullopt;
    co_return std::ranges::find_if(results, [](const Result& result) {
      return result.outcome != Outcome::complete;
    }) - results.begin();
  }
  // The count doubles until a step is turned down, and is then narrowed by halves.
  std::size_t accepted = 2, refused = steps.size() + 1;
  for (bool doubles = true; accepted + 1 < refused;) {
    const std::size_t count = doubles ? std::min(2 * accepted, steps.size()) : (accepted + refused) / 2;
    Setup before = setup;
    before.insert(before.end(), steps.begin(), steps.begin() + static_cast<long>(count - 1));
    const Result result = co_await search.run(account, before, steps[count - 1]);
    if (is_down(result)) co_return std::nullopt;
    (result.outcome == Outcome::complete ? accepted : refused) = count;
    doubles = doubles && result.outcome == Outcome::complete;
  }
  co_return std::min(accepted, steps.size());
}

}  // namespace

Job<> mutate_sequence(Search& search, Yield* work) {
  Random& random = search.random;
  const Start start = search.pick_start();
  const Account account{work, start.yield};
  Setup steps = start.setup;
  for (std::size_t changes = 1 + random.below(1 + random.below(most_step_changes)); changes > 0; --changes)
    change_steps(search, steps);
  const bool has_outgrown =
      search.costs.fits(start.setup, start.message.size()) && !search.costs.fits(steps, start.message.size());
  if (steps.size() > std::max(most_steps, start.setup.size()) || has_outgrown) co_return;

  // A set-up that brings the device down would do so again for each candidate.
  if (search.has_met_fault && search.device().keeps_setup) {
    const Result result = co_await search.run(account, steps, start.message);
    if (!is_verdict(result.outcome)) co_return;
  }
  Query query{.setup = steps, .candidates = {start.message}};
  if (search.device().sweeps && (search.costs.is_link_bound() || random.chance(0.5))) {
    query = variations_of(search, steps, start.message);
  } else {
    while (query.candidates.size() < last_messages) query.candidates.push_back(search.pick_message());
  }
  co_await search.explore(account, query);
}

Job<> repeat_step(Search& search, Yield* work) {
  Random& random = search.random;
  const bool is_new = !search.unrepeated.empty();
  Entry& entry =
      is_new
          ? search.corpus.entries[take_first(search.unrepeated)]
          : search.corpus.entries[search.corpus.examples.empty() ? 0 : random.pick(search.corpus.examples)];
  if (entry.outcome != Outcome::complete || !search.may_be_step(entry.message, entry.outcome)) co_return;
  if (!is_new && random.below(1 + search.corpus.type_of(entry.message).faults) > 1) co_return;
  const Account account{work, &entry.yield};

  // What ended the run last time may be a size that an earlier step gave.
  Setup setup = entry.setup;
  const std::size_t fixed = search.fixed_steps(setup);
  if (!is_new && setup.size() > fixed && random.chance(0.6)) {
    replace_by_sibling(search,
                       random.chance(0.5) ? setup.back() : setup[fixed + random.below(setup.size() - fixed)]);
  } else if (!is_new && random.chance(0.5)) {
    change_steps(search, setup);
  }
  if (setup != entry.setup) {
    const Result first = co_await search.run(account, setup, entry.message);
    if (first.outcome != Outcome::complete) co_return;
  }
  const auto counter = co_await find_counter(search, account, setup, entry.message);
  if (!counter) co_return;

  Sequence steps;
  Input body = search.editor.body_of(entry.message);
  for (Setup all = setup; steps.size() < (search.device().sweeps ? most_repeats : most_slow_repeats);
       all.push_back(steps.back())) {
    if (steps.size() > 2 && !search.costs.fits(all, body.size() + search.editor.framing.overhead())) break;
    steps.push_back(search.editor.framing.wrap(body));
    if (counter->stride != 0) counter->advance(body);
  }
  // Most runs are short, since a long one takes long.
  if (!is_new && search.device().sweeps)
    steps.resize(std::min(steps.size(), std::size_t{8} << random.below(7)));
  const auto accepted = co_await count_accepted(search, account, setup, steps);
  if (!accepted || *accepted == 0) co_return;

  // Whatever has filled up may matter to any message.
  setup.insert(setup.end(), steps.begin(), steps.begin() + static_cast<long>(*accepted));
  Query query{.setup = setup, .candidates = search.machine.probe_messages()};
  if (*accepted < steps.size()) query.candidates.insert(query.candidates.begin(), steps[*accepted]);
  std::erase_if(query.candidates, [&](const Input& last) { return !search.costs.fits(setup, last.size()); });
  co_await search.explore(account, query);
  if (*accepted < steps.size()) search.follow_later({setup.begin(), setup.end() - 1}, setup.back(), false);
}

}  // namespace feeler::sequences
