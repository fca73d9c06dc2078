#include "host/search/guided/checksums.hpp"

#include <algorithm>
#include <map>

#include "host/core/recipe.hpp"
#include "host/search/guided/review.hpp"

namespace feeler::guided {
namespace {

/// The shortest start of the input, padded with zeros, that is no longer incomplete.
Job<std::optional<Input>> first_judged(Common& common, const Member& member) {
  const std::size_t longest = std::min<std::size_t>(common.options.max_len, tuning::longest_guessed_frame);
  Input input = member.body;
  if (kind_of(member.mark) != MarkKind::open && input.size() > longest) co_return std::nullopt;
  if (kind_of(member.mark) == MarkKind::open) {
    input.resize(longest);
    const Reading padded = co_await common.prober.ask_one(member.setup, input);
    if (kind_of(padded.mark) == MarkKind::open) co_return std::nullopt;
  }
  std::size_t open = common.options.prefix.size(), judged = input.size();
  for (std::size_t size = judged - 1; size > open && size < judged; size = (open + judged) / 2) {
    const Input start = input.substr(0, size);
    const Reading reading = co_await common.prober.ask_one(member.setup, start);
    (kind_of(reading.mark) == MarkKind::open ? open : judged) = size;
  }
  // A parser that takes whole messages never waits, so the input is tried as it is.
  co_return judged < common.options.prefix.size() + tuning::shortest_guessed_frame ? member.body
                                                                                   : input.substr(0, judged);
}

Input body_of(const Input& frame, const Framing& framing) {
  return frame.substr(0, frame.size() - framing.overhead());
}

/// Whether the mark follows the checksum: other bodies get it with their own checksum, and not with this
/// frame's.
Job<bool> is_real(Common& common, SetupId setup, const Input& frame, const Framing& framing, Mark rejected) {
  const Input body = body_of(frame, framing), right = framing.wrap(body);
  std::vector<Input> inputs;
  for (std::size_t n = 0; n < tuning::checksum_proofs * 3; ++n) {
    Input other = body;
    const std::size_t first = std::max(framing.checksum->start, common.options.prefix.size());
    // The first covered byte is changed too, since a wrong `start` may fit the rest.
    const std::size_t at = body.size() - 1 - n % (body.size() - first);
    other[at] = static_cast<char>(other[at] ^ (1 + common.random.below(n % 2 ? 63 : 3)));
    inputs.push_back(framing.wrap(other));
    inputs.push_back(other + right.substr(body.size()));
  }
  const Query query = query_from(std::move(inputs));
  const Readings readings = co_await common.prober.run(setup, query);
  std::size_t proofs = 0, misses = 0;
  for (std::size_t n = 0; n < readings.size(); n += 2) {
    if (readings[n + 1].mark != rejected) continue;
    ++(readings[n].mark != rejected && kind_of(readings[n].mark) != MarkKind::open ? proofs : misses);
  }
  co_return proofs >= tuning::checksum_proofs&& proofs >= 2 * misses;
}

/// Those found before come first.
std::vector<Framing> framings_to_try(const Common& common, const Input& frame, bool text, bool has_trailer) {
  const auto& known = common.population.framings;
  std::vector<Framing> framings(known.begin() + 1, known.end());
  for (const Checksum& layout : checksum_layouts(frame)) {
    if (layout.hex == text && layout.after.empty() != has_trailer) framings.push_back({.checksum = layout});
  }
  std::erase_if(framings, [&](const Framing& framing) {
    return frame.size() <
           framing.overhead() + std::max(framing.checksum->start, common.options.prefix.size()) + 2;
  });
  return framings;
}

}  // namespace

Job<> guess_checksum(Common& common, const Model& model, ChecksumHunt& hunt) {
  Member member = common.population.pick(common.random);
  if (is_complete(member.mark) || member.checksum != 0 || member.body.size() < 2) co_return;
  const std::optional<Input> frame = co_await first_judged(common, member);
  const std::size_t fixed = common.options.prefix.size();
  if (!frame || frame->size() < fixed + tuning::shortest_guessed_frame) co_return;
  const Event place{Event::checksum_place, stable_hash(frame->substr(0, fixed + 2), frame->size())};
  if (common.feedback.observe(place) == Novelty::none) co_return;
  ++hunt.attempts;

  const Site last{member.setup, frame->substr(0, frame->size() - 1), {}};
  const Readings endings = co_await common.prober.ask(last, common.alphabet.all());
  const Mark rejected = endings[byte_at(*frame, frame->size() - 1)].mark;
  const auto alike = static_cast<std::size_t>(std::ranges::count(endings, rejected, &Reading::mark));
  const bool has_trailer = alike <= 2;
  if (kind_of(rejected) != MarkKind::rejected || (!has_trailer && alike + 2 < endings.size())) co_return;

  const bool text = std::ranges::all_of(*frame, is_text);
  if (!text && model.textual() && has_trailer && !common.random.chance(0.25)) co_return;
  const std::vector<Framing> framings = framings_to_try(common, *frame, text, has_trailer);
  std::map<Input, std::vector<const Framing*>> by_frame;
  for (const Framing& framing : framings)
    by_frame[framing.wrap(body_of(*frame, framing))].push_back(&framing);
  std::vector<Input> frames;
  frames.reserve(by_frame.size());
  for (const auto& [input, makers] : by_frame) frames.push_back(input);
  const Query query = query_from(frames);
  const Readings readings = co_await common.prober.run(member.setup, query);
  std::size_t tests = 0;
  for (std::size_t i = 0; i < readings.size(); ++i) {
    const Mark mark = readings[i].mark;
    if (mark == rejected || kind_of(mark) == MarkKind::open || kind_of(mark) == MarkKind::barred) continue;
    if (std::cmp_greater(std::ranges::count(readings, mark, &Reading::mark), tuning::most_lucky_checksums))
      continue;
    for (const Framing* framing : by_frame[frames[i]]) {
      if (++tests > tuning::most_checksum_tests) co_return;
      const bool real = co_await is_real(common, member.setup, *frame, *framing, rejected);
      std::vector<Framing>& known = common.population.framings;
      const std::size_t index = std::ranges::find(known, *framing) - known.begin();
      if (!real || index > tuning::most_checksums) continue;
      if (index == known.size()) known.push_back(*framing);
      member.checksum = static_cast<std::uint8_t>(index);
      const Observation solved = Event{Event::checksum_solved, place.id};
      co_await adopt(common, solved, member, frames[i], mark);
      hunt.attempts = 0;
      co_return;
    }
  }
  hunt.unsolved += !has_trailer && !text;
}

}  // namespace feeler::guided
