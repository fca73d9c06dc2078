#include "host/search/guided/enumerator.hpp"

#include <algorithm>

#include "host/search/guided/review.hpp"

namespace feeler::guided {
namespace {

/// A type, a length at one of the first places, and a payload of zeros.
Job<> try_frames(Common& common, std::size_t shape) {
  const std::size_t length_at = shape % tuning::length_places, payload = shape / tuning::length_places;
  const std::size_t type_at = length_at == 0 ? 1 : 0;
  Bytes frame(length_at + 1 + payload, 0);
  frame[length_at] = static_cast<char>(payload);
  if (type_at >= frame.size() || !common.alphabet.spells(frame)) co_return;
  const Member parent{.body = common.options.prefix + frame, .length_at = {}};
  Query query{.prefix = common.options.prefix + frame.substr(0, type_at),
              .candidates = common.alphabet.all(),
              .tail = frame.substr(type_at + 1),
              .wants = with_offsets};
  co_await run_and_review(common, parent, query);
}

/// The most prefixes that the level after this one may have.
std::size_t widest_next_level(const Enumeration& progress) {
  return std::max(tuning::small_level, tuning::slow_growth * progress.level_size);
}

void start_next_level(const Common& common, Enumeration& progress) {
  if (progress.depth++ == 0) progress.next_level = {common.options.prefix};
  progress.level_size = progress.next_level.size();
  progress.is_done =
      progress.level_size == 0 || progress.swept + progress.level_size > tuning::most_enumerated;
  progress.level = std::exchange(progress.next_level, {});
  std::ranges::sort(progress.level, std::greater());
}

}  // namespace

Job<> enumerate(Common& common, const Model& model, Enumeration& progress) {
  if (progress.frames < tuning::length_places * (tuning::longest_enumerated_payload + 1)) {
    const std::size_t shape = progress.frames++;
    if (!model.textual()) co_await try_frames(common, shape);
    co_return;
  }
  if (progress.level.empty()) start_next_level(common, progress);
  // However many inputs of two bytes there are, they are worth trying until something is valid.
  const bool is_all_pairs = progress.depth == 2 && progress.level_size > tuning::small_level;
  if (is_all_pairs && (model.textual() || !common.corpus.empty())) progress.is_done = true;
  if (progress.is_done) co_return;

  const Site site{0, std::move(progress.level.back()), {}};
  progress.level.pop_back();
  ++progress.swept, ++progress.sweeping;
  const Readings readings = co_await common.prober.ask(site, common.alphabet.all());
  --progress.sweeping;
  for (Symbol symbol = 0; symbol < readings.size() && !is_all_pairs; ++symbol) {
    if (is_accepted(readings[symbol].mark)) progress.next_level.push_back(site.with(common.alphabet[symbol]));
  }
  if (progress.depth > 1 && progress.next_level.size() > widest_next_level(progress)) progress.is_done = true;
  const auto valid = co_await common.prober.find_complete(site, common.alphabet.all(), readings);
  if (valid) common.keep(site, *valid, common.corpus.empty() ? Novelty::high : Novelty::none);
}

}  // namespace feeler::guided
