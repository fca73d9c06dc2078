#include "host/search/guided/review.hpp"

#include <algorithm>
#include <numeric>

namespace feeler::guided {
namespace {

Execution execution_of(const Common& common, SetupId setup, const Query& query, std::size_t index,
                       const Reading& reading, bool with_cycles) {
  const Bytes& start = !query.prefix.empty()              ? query.prefix
                       : !query.candidates[index].empty() ? query.candidates[index]
                                                          : query.tail;
  return {setup,
          reading.mark,
          query.input_size(index),
          reading.offset,
          with_cycles ? std::optional(reading.cycles) : std::nullopt,
          common.prober.cycle_bits(),
          static_cast<std::uint8_t>(start[0])};
}

bool says_something(const Reading& reading) { return !reading.is_filtered && reading.has_result(); }

/// `input` makes the input, which is seldom needed.
template <class MakeInput>
Novelty offer(Common& common, const Observation& observation, const Member& parent, std::size_t size,
              Mark mark, MakeInput input) {
  const std::size_t body_size = size - std::min(size, common.population.framings[parent.checksum].overhead());
  Novelty novelty = Novelty::none;
  bool is_kept = false;
  for (const Feature& feature : common.feedback.record(observation)) {
    if (feature.is_new) novelty = std::min(novelty, feature.novelty);
    Member* member = common.population.offer(feature, mark, body_size, common.random);
    if (!member) continue;
    member->setup = parent.setup;
    member->body = input().substr(0, body_size);
    member->mark = mark;
    if (!std::exchange(is_kept, true) && parent.checksum == 0)
      common.hex_sites.note(parent.setup, member->body, is_complete(mark), common.options.prefix.size());
    member->checksum = parent.checksum;
    member->length_at = parent.length_at;
    member->focus = common_prefix_size(parent.body, member->body) + 1;
  }
  return novelty;
}

/// Counts a clearly new input as a find of its parent, and keeps it in the corpus if it is valid.
Job<> credit(Common& common, const Member& parent, const Input& input, Mark mark) {
  ++common.random_finds;
  if (Member* original = common.population.find(parent.key)) ++original->finds;
  if (!is_complete(mark)) co_return;
  if (common.prober.trust.noisy() || common.prober.trust.unproven()) {
    const Query twice{.prefix = input, .candidates = Candidates(2)};
    const Readings readings = co_await common.prober.run(parent.setup, twice);
    if (!std::ranges::all_of(readings, is_complete, &Reading::mark)) co_return;
  }
  common.keep(parent.setup, input, std::min(common_prefix_size(parent.body, input) + 1, input.size()),
              Novelty::low);
}

bool is_audit_due(Common& common) {
  const CounterGauge& counter = common.prober.counter;
  return !counter.is_useful() || counter.pairs() < tuning::early_audits ||
         common.random.chance(tuning::counter_audit_chance);
}

/// The candidates whose count would be kept, or for an audit all of them, whatever their count.
std::vector<std::size_t> counts_to_repeat(Common& common, SetupId setup, const Query& query,
                                          const Readings& readings, bool is_audit) {
  std::vector<std::size_t> chosen;
  if (!query.wants.cycles || (!is_audit && common.prober.counter.quality() != CounterQuality::jittery))
    return chosen;
  for (std::size_t i = 0; i < readings.size() && chosen.size() < tuning::most_repeated_counts; ++i) {
    if (!says_something(readings[i])) continue;
    const std::size_t size = query.input_size(i);
    if (!is_audit && size > tuning::longest_recounted && common.options.device.has_slow_link()) continue;
    const auto is_wanted = [&](const Feature& feature) { return common.population.wants(feature, size); };
    if (is_audit ||
        std::ranges::any_of(
            common.feedback.features(execution_of(common, setup, query, i, readings[i], true)), is_wanted))
      chosen.push_back(i);
  }
  return chosen;
}

}  // namespace

void note_verdicts(Common& common, SetupId setup, const Query& query, const Readings& readings) {
  const Member no_parent{.setup = setup, .body = query.prefix};
  for (std::size_t i = 0; i < readings.size(); ++i) {
    const Reading& reading = readings[i];
    const std::size_t size = query.input_size(i);
    const bool is_repeat = i > 0 && reading.mark == readings[i - 1].mark &&
                           reading.offset == readings[i - 1].offset && size == query.input_size(i - 1);
    if (is_repeat || !says_something(reading)) continue;
    offer(common, execution_of(common, setup, query, i, reading, false), no_parent, size, reading.mark,
          [&] { return query.input(i); });
  }
}

Job<> review(Common& common, const Member& parent, const Query& query, const Readings& readings,
             const std::vector<bool>& is_sure) {
  for (std::size_t i = 0; i < readings.size(); ++i) {
    const Reading& reading = readings[i];
    if (!says_something(reading)) continue;
    const std::size_t size = query.input_size(i);
    const Novelty novelty = offer(common, execution_of(common, parent.setup, query, i, reading, is_sure[i]),
                                  parent, size, reading.mark, [&] { return query.input(i); });
    if (novelty > Novelty::medium && !(is_complete(reading.mark) && common.corpus.empty())) continue;
    const Input input = query.input(i);
    co_await credit(common, parent, input, reading.mark);
  }
}

Job<Readings> run_and_review(Common& common, const Member& parent, Query& query) {
  CounterGauge& counter = common.prober.counter;
  // New counts are often spoiled ones, so only a batch that is not filtered can judge the counter.
  const bool is_audit = query.wants.cycles && query.wants.only_new && is_audit_due(common);
  if (is_audit) {
    std::vector<std::size_t> first(std::min(query.candidates.size(), tuning::audited_counts));
    std::iota(first.begin(), first.end(), 0);
    query = query.subset(first);
    query.wants.only_new = false;
  }
  Readings readings = co_await common.prober.run(parent.setup, query);
  std::vector<bool> is_sure(readings.size(),
                            query.wants.cycles && counter.quality() == CounterQuality::exact);
  const auto repeated = counts_to_repeat(common, parent.setup, query, readings, is_audit);
  if (!repeated.empty()) {
    Query again = query.subset(repeated);
    again.wants.only_new = false;
    const Readings second = co_await common.prober.run(parent.setup, again);
    for (std::size_t n = 0; n < repeated.size(); ++n) {
      Reading& first = readings[repeated[n]];
      if (second[n].mark != first.mark) continue;
      if (is_audit) counter.add(again.input_size(n), first.cycles, second[n].cycles);
      is_sure[repeated[n]] = counter.is_useful() && counter.agree(first.cycles, second[n].cycles);
      // An interrupt only ever adds cycles.
      first.cycles = std::min(first.cycles, second[n].cycles);
    }
  }
  co_await review(common, parent, query, readings, is_sure);
  co_return readings;
}

Job<Novelty> adopt(Common& common, const Observation& observation, const Member& parent, const Input& input,
                   Mark mark) {
  const Novelty novelty = offer(common, observation, parent, input.size(), mark, [&] { return input; });
  if (novelty <= Novelty::medium) co_await credit(common, parent, input, mark);
  co_return novelty;
}

bool wants_cycles(Common& common) {
  const CounterGauge& counter = common.prober.counter;
  if (!common.options.device.cycles || common.counts_must_wait() || !common.tries(tuning::cycles))
    return false;
  return counter.is_useful() || counter.pairs() < tuning::early_audits ||
         common.random.chance(tuning::counter_retry_chance);
}

}  // namespace feeler::guided
