// Varies the last message of a case.
#include <algorithm>

#include "host/core/carry.hpp"
#include "host/search/sequences/jobs.hpp"

namespace feeler::sequences {
namespace {

constexpr std::size_t swept_bytes = 12, most_changes = 4, most_strings = 16;
constexpr std::array<std::size_t, 20> paddings{1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                               11, 12, 13, 14, 15, 16, 19, 24, 32, 64};

/// Shorter and longer messages. The longer ones are padded with the plainest byte.
Query other_lengths(Search& search, const Setup& setup, const Segment& last) {
  std::vector<Bytes> endings;
  const std::size_t kept = last.middle.size() - std::min(last.middle.size(), swept_bytes);
  for (std::size_t size = kept; size < last.middle.size(); ++size) {
    if (size > 0 || !last.before.empty()) endings.push_back(last.middle.substr(kept, size - kept));
  }
  for (const std::size_t padding : paddings)
    endings.push_back(last.middle.substr(kept) + Bytes(padding, search.editor.filler()));
  return search.editor.sweep(setup, last.before + last.middle.substr(0, kept), std::move(endings), {});
}

/// One byte at a time cannot put two wrong fields right, but zero is right for many.
Job<Input> plainest(Search& search, Account account, Setup setup, Input message) {
  Segment last = search.editor.segments_of(message).back();
  const std::size_t kept = search.corpus.type_name(message).size() + search.corpus.selector;
  for (std::size_t at = kept - std::min(kept, last.before.size()); at < last.middle.size(); ++at)
    last.middle[at] = search.editor.filler();
  const Input plain = search.editor.framing.wrap(last.whole());
  if (plain == message) co_return message;
  const Sequence both{message, plain};
  const std::vector<Result> results = co_await search.run_each(account, setup, both);
  const bool is_as_good =
      results[1].outcome == Outcome::complete || search.corpus.agree(message, results[0], results[1]);
  co_return is_as_good ? plain : message;
}

}  // namespace

Job<> sweep_entry(Search& search, Yield* work) {
  // What the device accepts comes first. What it blocks comes last, once some message leads on.
  const bool is_stuck = search.machine.states.size() == 1;
  const auto rank = [&](std::size_t index) {
    const Entry& entry = search.corpus.entries[index];
    const bool is_open =
        (is_stuck || entry.outcome != Outcome::blocked) && search.corpus.type_of(entry.message).is_known;
    return entry.outcome == Outcome::complete ? 0 : is_open ? 1 : 2;
  };
  const auto next = std::ranges::min_element(search.unswept, {}, rank);
  Entry& entry = search.corpus.entries[*next];
  search.unswept.erase(next);
  const Account account{work, &entry.yield};

  Input message = entry.message;
  if (entry.outcome != Outcome::complete) message = co_await plainest(search, account, entry.setup, message);
  const std::vector<Segment> segments = search.editor.segments_of(message);
  co_await search.explore(account, other_lengths(search, entry.setup, segments.back()));
  std::size_t swept = 0;
  for (const Segment& segment : segments) {
    for (std::size_t at = 0; at < segment.middle.size() && swept++ < swept_bytes; ++at) {
      const Query query = search.editor.sweep(entry.setup, segment.before + segment.middle.substr(0, at),
                                              search.editor.values_near(0, SIZE_MAX),
                                              segment.middle.substr(at + 1) + segment.after);
      co_await search.explore(account, query, segment.before.size() + at);
    }
  }
}

Job<> sweep_pairs(Search& search, Yield* work) {
  PairSweep& pairs = search.unpaired.front();
  const Query query = search.editor.sweep(pairs.setup, pairs.head + search.editor.bytes()[pairs.done],
                                          search.editor.values_near(0, SIZE_MAX), pairs.tail);
  if (++pairs.done == search.editor.bytes().size()) search.unpaired.pop_front();
  const Account account{work};
  co_await search.explore(account, query);
}

Query variations_of(Search& search, Setup setup, const Input& message) {
  Random& random = search.random;
  Editor& editor = search.editor;
  std::vector<Segment> segments = editor.segments_of(message);
  Segment& segment = random.pick(segments);
  const Input donor = with_values(editor.body_of(search.pick_message()));
  std::size_t at = random.below(segment.middle.size() + 1);
  for (std::size_t changes = random.chance(0.4) ? 0 : 1 + random.below(1 + random.below(most_changes));
       changes > 0; --changes)
    at = editor.change(segment, donor) + random.below(2);
  if (at >= segment.middle.size() || random.chance(0.4))
    at = random.below(segment.middle.size() + (segment.middle.empty() || random.chance(0.2) ? 1 : 0));

  const std::size_t count =
      editor.framing.empty() ? search.costs.batch() : std::min(search.costs.batch(), most_strings);
  const Bytes head = segment.before + segment.middle.substr(0, at);
  const auto rest = [&](std::size_t skipped) {
    return segment.middle.substr(std::min(at + skipped, segment.middle.size())) + segment.after;
  };
  if (search.costs.is_link_bound() || random.chance(editor.is_text() ? 0.3 : 0.85))
    return editor.sweep(std::move(setup), head,
                        editor.values_near(at < segment.middle.size() ? segment.middle[at] : '\0', count),
                        rest(1));
  std::vector<Bytes> strings;
  while (strings.size() < (search.device().sweeps ? most_strings : count))
    strings.push_back(editor.some_string(donor));
  return editor.sweep(std::move(setup), head, std::move(strings), rest(random.below(5)));
}

Job<> mutate_message(Search& search, Yield* work) {
  const Start start = search.pick_start();
  const Account account{work, start.yield};
  co_await search.explore(account, variations_of(search, start.setup, start.message));
}

}  // namespace feeler::sequences
