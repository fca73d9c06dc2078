// Finds the values that a later message must repeat from a reply: a session id, a token, a handle.
#include <algorithm>
#include <cctype>

#include "host/core/carry.hpp"
#include "host/search/sequences/jobs.hpp"

namespace feeler::sequences {
namespace {

constexpr std::size_t last_position = 16, most_spans = 4, echoed_header = 4, cases_in_a_query = 24;
constexpr std::size_t most_systematic_cases = 192, most_slow_cases = 48;
constexpr std::array<std::size_t, 6> usual_sizes{1, 2, 2, 4, 4, 8};

struct Span {
  std::size_t offset = 0, size = 0;
};

bool is_printed(ByteView reply) {
  return reply.size() > 2 && std::ranges::all_of(reply, [](char c) {
           return (c >= ' ' && c <= '~') || c == '\r' || c == '\n' || c == '\t';
         });
}

/// The words of a text that differ between two runs, and then those that hold a digit.
std::vector<Span> words_to_carry(ByteView reply, ByteView again) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0; };
  std::vector<Span> changing, numbers;
  for (std::size_t at = 0, end = 0; at < reply.size(); at = end + 1) {
    for (end = at; end < reply.size() && is_letter(reply[end]);) ++end;
    const ByteView word = reply.substr(at, end - at);
    if (word != again.substr(std::min(at, again.size()), word.size())) {
      changing.push_back({at, word.size()});
    } else if (word.find_first_of("0123456789") != ByteView::npos) {
      numbers.push_back({at, word.size()});
    }
  }
  changing.insert(changing.end(), numbers.begin(), numbers.end());
  return changing;
}

/// The stretches that differ between two runs. Of a number that counts, only the lowest byte may do so.
std::vector<Span> bytes_to_carry(ByteView reply, ByteView again) {
  const auto differs = [&](std::size_t at) {
    return at < std::min(reply.size(), again.size()) && reply[at] != again[at];
  };
  std::vector<Span> spans;
  for (std::size_t at = 0, end = 0; at < reply.size(); at = end + 1) {
    for (end = at; differs(end) || (end > at && differs(end + 1));) ++end;
    if (end == at) continue;
    spans.push_back({at, end - at});
    for (const std::size_t size : {std::size_t{2}, std::size_t{4}}) {
      if (size > end - at && size <= end) spans.push_back({end - size, size});
      if (size > end - at && at + size <= reply.size()) spans.push_back({at, size});
    }
  }
  return spans;
}

/// The message with the value over its bytes at each position, or in place of each argument of a text.
Sequence with_value_everywhere(const Search& search, const Input& message, const Bytes& value,
                               std::size_t size, bool is_text) {
  const Segment last = search.editor.segments_of(message).back();
  const Bytes& middle = last.middle;
  Sequence bodies;
  if (is_text) {
    for (std::size_t at = 0; (at = middle.find_first_of(" =,:", at)) != Bytes::npos;) {
      const std::size_t end = std::min(middle.find_first_of(" ,\r\n", ++at), middle.size());
      bodies.push_back(last.before + middle.substr(0, at) + value + middle.substr(end));
    }
    bodies.push_back(last.whole() + " " + value);
  } else {
    for (std::size_t at = last.before.empty() && search.corpus.selector == 0 ? 1 : 0;
         at <= std::min(middle.size(), last_position); ++at) {
      if (at + size <= middle.size() || at == middle.size())
        bodies.push_back(last.before + middle.substr(0, at) + value +
                         middle.substr(std::min(at + size, middle.size())));
    }
  }
  std::erase_if(bodies, [&](const Input& body) { return with_values(body).size() > search.editor.room(); });
  for (Input& body : bodies) body = search.editor.framing.checksum ? search.editor.framing.wrap(body) : body;
  return bodies;
}

/// An example of each type that the device knows and has never accepted.
Sequence unaccepted_messages(const Search& search) {
  Sequence messages;
  for (const auto& [name, type] : search.corpus.types) {
    if (!type.is_known || type.is_accepted) continue;
    std::set<std::size_t> sizes;
    for (auto index = type.entries.rbegin(); index != type.entries.rend() && sizes.size() < 3; ++index) {
      const Entry& entry = search.corpus.entries[*index];
      const bool is_short = entry.outcome == Outcome::incomplete && search.device().keeps_setup;
      if (!is_short && sizes.insert(entry.message.size()).second) messages.push_back(entry.message);
    }
  }
  std::ranges::stable_sort(messages, {}, &Input::size);
  return messages;
}

}  // namespace

Job<> carry_values(Search& search, Yield* work) {
  Random& random = search.random;
  const bool is_new = !search.uncarried.empty();
  Account account{work};
  Setup steps;
  if (is_new || random.chance(0.5)) {
    const Entry& entry =
        search.corpus.entries[is_new                           ? take_first(search.uncarried)
                              : search.corpus.examples.empty() ? 0
                                                               : random.pick(search.corpus.examples)];
    if (!search.may_be_step(entry.message, entry.outcome)) co_return;
    steps = joined(entry.setup, entry.message);
  } else {
    const StateId state = search.pick_state();
    account.source = &search.machine.states[state].yield;
    steps = search.way_into(state);
  }
  if (steps.empty()) co_return;
  const std::size_t source = is_new || random.chance(0.6) ? steps.size() - 1 : random.below(steps.size());
  const auto name = name_source(steps, source);
  if (!name || has_carry(*name) || name->find('{') != Bytes::npos) co_return;

  const Setup before(steps.begin(), steps.begin() + static_cast<long>(source));
  const Result first = co_await search.run(account, before, steps[source], true);
  const Bytes reply = first.reply.value_or("").substr(0, Carry::last_offset);
  if (reply.empty()) co_return;
  // Between peers, a reply is itself a message of the protocol, and often the model of its own answer.
  if (search.device().keeps_setup && reply.size() <= search.options.max_len &&
      reply.starts_with(search.options.prefix) && !has_carry(reply)) {
    const Segment echo = search.editor.segments_of(reply).back();
    for (std::size_t at = 0; at < std::min(echo.middle.size(), echoed_header); ++at) {
      const Query query = search.editor.sweep(steps, echo.before + echo.middle.substr(0, at),
                                              search.editor.values_near(echo.middle[at], cases_in_a_query),
                                              echo.middle.substr(at + 1));
      co_await search.explore(account, query);
    }
  }
  const Result second = co_await search.run(account, before, steps[source], true);
  const bool is_text = is_printed(reply) && (search.editor.is_text() || is_printed(steps[source]));
  std::vector<Span> spans = (is_text ? words_to_carry : bytes_to_carry)(reply, second.reply.value_or(""));
  spans.resize(std::min(spans.size(), most_spans));
  // A value may be the same on each run, and still be too long to guess.
  for (std::size_t more = is_text ? 0 : spans.empty() ? most_spans : is_new ? 0 : 1; more > 0; --more) {
    const std::size_t size = std::min(
        reply.size(), random.chance(0.2) ? 1 + random.below(reply.size()) : random.pick(usual_sizes));
    spans.push_back({random.chance(0.5) ? reply.size() - size : random.below(reply.size() - size + 1), size});
  }

  Sequence targets = unaccepted_messages(search);
  if (!is_new) {
    targets.push_back(search.pick_message());
    targets.push_back(search.pick_message());
  }
  Sequence cases;
  for (const auto& [offset, size] : spans) {
    // The host cannot sum a value that only the device will know.
    const Carry carry{*name, offset, std::min(size, Carry::longest)};
    const Bytes value = search.editor.framing.checksum ? carry.value_in(reply) : carry.text();
    for (const Input& target : targets)
      std::ranges::move(with_value_everywhere(search, target, value, carry.size, is_text),
                        std::back_inserter(cases));
  }
  if (!is_new) random.shuffle(cases);
  const bool is_fast = search.device().sweeps;
  cases.resize(std::min(cases.size(), !is_fast ? most_slow_cases
                                      : is_new ? most_systematic_cases
                                               : cases_in_a_query));
  // A wrong guess may use the value up, so where cases run in a row, each asks for it anew.
  Query query{.setup = steps};
  if (!search.device().keeps_setup) query.setup = before;
  for (const Input& message : cases) {
    if (!search.device().keeps_setup)
      query.candidates.insert(query.candidates.end(), steps.begin() + static_cast<long>(source), steps.end());
    query.candidates.push_back(message);
  }
  std::vector<Result> results = co_await search.ask(account, query);
  const std::size_t stride = results.size() / std::max<std::size_t>(cases.size(), 1);
  for (std::size_t i = 0; i < cases.size(); ++i) results[i] = Result(results[i * stride + stride - 1]);
  results.resize(cases.size());
  const Query tried{.setup = steps, .candidates = cases};
  co_await search.absorb(account, tried, results);
}

}  // namespace feeler::sequences
