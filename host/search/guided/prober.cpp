#include "host/search/guided/prober.hpp"

#include <algorithm>
#include <numeric>

#include "host/search/guided/tuning.hpp"

namespace feeler::guided {
namespace {

constexpr std::size_t most_setups = 256;
/// Enough to notice 1% of noise 19 times in 20. Later sweeps are audited too.
constexpr std::size_t calibration_results = 400;
/// More details than this in one sweep echo the input, and would make every prefix a state.
constexpr std::size_t most_marks_in_a_sweep = 24;
constexpr unsigned most_votes = 6;
constexpr double noise_memory = 20000;

constexpr Mark plain(MarkKind kind) { return static_cast<Mark>(kind); }

/// True if nothing is ever incomplete, but offsets tell good bytes from bad.
bool offsets_stand_for_open(const Site& site, const Candidates& candidates, const Readings& readings) {
  bool at_end = false, before_end = false;
  for (std::size_t i = 0; i < readings.size(); ++i) {
    if (kind_of(readings[i].mark) == MarkKind::open) return false;
    if (!readings[i].offset) continue;
    (*readings[i].offset >= site.size() + candidates[i].size() ? at_end : before_end) = true;
  }
  return at_end && before_end;
}

/// Of one reading in each `step`, the indexes of the incomplete ones.
std::vector<std::size_t> open_among(const Readings& readings, std::size_t step) {
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < readings.size(); i += step) {
    if (kind_of(readings[i].mark) == MarkKind::open) open.push_back(i);
  }
  return open;
}

}  // namespace

std::vector<Mark> marks_of(const Readings& readings) {
  std::vector<Mark> marks, distinct;
  marks.reserve(readings.size());
  for (const Reading& reading : readings) {
    const bool repeated = !marks.empty() && marks.back() == reading.mark;
    if (!repeated && std::ranges::find(distinct, reading.mark) == distinct.end())
      distinct.push_back(reading.mark);
    marks.push_back(reading.mark);
  }
  if (distinct.size() > most_marks_in_a_sweep) {
    for (Mark& mark : marks) mark = static_cast<Mark>(kind_of(mark));
  }
  return marks;
}

Reading Prober::read(const Result& result, std::size_t size) const {
  Outcome outcome = result.outcome;
  Reading reading;
  if (outcome == Outcome::incorrect && result.offset) {
    reading.offset = std::min<std::uint32_t>(*result.offset, size);
    if (trust.end_offset_is_open && *result.offset >= size) outcome = Outcome::incomplete;
  }
  reading.mark = mark_of(outcome, trust.details ? result.detail : std::nullopt);
  reading.cycles = result.cycles.value_or(0);
  reading.is_filtered = result.is_filtered;
  reading.is_avoided = outcome == Outcome::avoided;
  return reading;
}

Job<Readings> Prober::run(SetupId setup, const Query& query) {
  Readings readings(query.candidates.size());
  std::vector<std::size_t> fitting;
  fitting.reserve(readings.size());
  for (std::size_t i = 0; i < readings.size(); ++i) {
    const std::size_t size = query.input_size(i);
    readings[i].mark = plain(size < options_.device.min_input ? MarkKind::open : MarkKind::barred);
    if (size >= options_.device.min_input && size <= options_.max_len) fitting.push_back(i);
  }
  if (fitting.empty()) co_return readings;
  if (skipped.shuns(query.prefix) || skipped.shuns(query.tail)) {
    for (const std::size_t i : fitting) readings[i] = read({Outcome::avoided}, 0);
    co_return readings;
  }
  Exchange::Waiter waiter{exchange_, query.subset(fitting)};
  Wants& wants = waiter.query.wants;
  wants.offset = wants.offset || trust.end_offset_is_open;
  wants.detail = trust.details;
  wants.smooth = wants.smooth && options_.device.has_slow_link() && counter.jitter() > 0;
  // Two counts of one input may lie twice as far apart as the precision tells.
  const unsigned bits = wants.smooth ? counter.precision() - 1 : cycle_bits();
  wants.precision =
      static_cast<std::uint8_t>(wants.precision ? std::min<unsigned>(wants.precision, bits) : bits);
  waiter.query.setup = setups[setup];
  tally.seconds += exchange_.cost_of(waiter.query);
  const Answer& answer = co_await waiter;
  skipped.learn_from(answer);
  Input input;
  for (std::size_t n = 0; n < std::min(fitting.size(), answer.results.size()); ++n) {
    input.assign(query.prefix).append(query.candidates[fitting[n]]).append(query.tail);
    recent.insert(setup, input);
    const std::size_t size = input.size();
    const Outcome outcome = answer.results[n].outcome;
    readings[fitting[n]] = read(answer.results[n], size);
    tally.executions += was_run(outcome);
    if (outcome == Outcome::complete) tally.longest_complete = std::max(tally.longest_complete, size);
    if (outcome == Outcome::incomplete) tally.longest_incomplete = std::max(tally.longest_incomplete, size);
  }
  co_return readings;
}

Job<std::vector<std::size_t>> Prober::rejected_late(const Site& site, const Candidates& candidates,
                                                    const std::vector<std::size_t>& open) {
  const Query longer{.prefix = site.head,
                     .candidates = candidates,
                     .tail = options_.alphabet.front(),
                     .wants = with_offsets};
  const Query query = longer.subset(open);
  const Readings ahead = co_await run(site.setup, query);
  std::vector<std::size_t> late;
  for (std::size_t n = 0; n < open.size(); ++n) {
    if (ahead[n].offset == query.input_size(n) - query.tail.size() - 1) late.push_back(open[n]);
  }
  co_return late;
}

Job<> Prober::look_ahead(const Site& site, const Candidates& candidates, Readings& readings) {
  const auto is_rejected = [](const Reading& reading) { return kind_of(reading.mark) == MarkKind::rejected; };
  const std::size_t fewest = trust.rejects_late ? 2 : tuning::look_ahead_sample;
  if (candidates.size() < fewest || std::ranges::any_of(readings, is_rejected)) co_return;
  if (!trust.rejects_late) {
    ++blind_sweeps_;
    if (blind_sweeps_ > tuning::early_look_aheads && blind_sweeps_ % tuning::early_look_aheads != 0)
      co_return;
    const auto sample = open_among(readings, candidates.size() / tuning::look_ahead_sample);
    const auto late = co_await rejected_late(site, candidates, sample);
    if (late.size() * 2 <= sample.size()) co_return;
    trust.rejects_late = true;
  }
  const auto open = open_among(readings, 1);
  const auto late = co_await rejected_late(site, candidates, open);
  for (const std::size_t i : late) readings[i].mark = plain(MarkKind::rejected);
}

Job<Readings> Prober::ask(const Site& site, const Candidates& candidates, Wants wants) {
  const Query query{.prefix = site.head, .candidates = candidates, .tail = site.tail, .wants = wants};
  Readings readings = co_await run(site.setup, query);
  if (site.tail.empty()) co_await look_ahead(site, candidates, readings);
  if (on_readings) on_readings(site.setup, query, readings);
  co_return readings;
}

unsigned Prober::cycle_bits() const {
  // Each new count crosses the link, and on a slow one that takes as long as a dozen executions.
  const bool is_slow = options_.device.assist && options_.device.has_slow_link();
  return std::min<unsigned>(counter.precision(),
                            is_slow ? tuning::slow_link_cycle_bits : tuning::most_cycle_bits);
}

std::size_t Prober::batch_size(std::size_t size, std::size_t sent) const {
  const double count = tuning::batch_margin * exchange_.runs_while_sending(size, sent);
  return static_cast<std::size_t>(std::clamp<double>(count, tuning::least_batch, tuning::most_batch));
}

Job<> Prober::confirm(const Site& site, const Candidates& candidates, Readings& readings) {
  std::vector<int> lead(readings.size(), 1);
  const Wants wants{.offset =
                        std::ranges::any_of(readings, [](const Reading& r) { return r.offset.has_value(); })};
  for (unsigned round = 1; round < most_votes; ++round) {
    std::vector<std::size_t> doubtful;
    Candidates again;
    for (std::size_t i = 0; i < readings.size(); ++i) {
      // A fault is too dear to repeat.
      if (lead[i] >= 2 || !readings[i].has_result()) continue;
      doubtful.push_back(i);
      again.push_back(candidates[i]);
    }
    if (doubtful.empty()) break;
    const Readings votes = co_await ask(site, again, wants);
    for (std::size_t n = 0; n < doubtful.size(); ++n) {
      const std::size_t i = doubtful[n];
      const bool barred = !votes[n].has_result();
      const bool same = votes[n].mark == readings[i].mark || barred;
      if (round == 1) trust.compared += 1, trust.differed += !same;
      if (!same && lead[i] == 0) readings[i] = votes[n];
      lead[i] += same || lead[i] == 0 ? 1 : -1;
    }
  }
  if (trust.compared > noise_memory) trust.compared /= 2, trust.differed /= 2;
}

Job<Readings> Prober::ask_surely(const Site& site, const Candidates& candidates, Wants wants) {
  Readings readings = co_await ask(site, candidates, wants);
  if (trust.noisy()) co_await confirm(site, candidates, readings);
  co_return readings;
}

Job<Reading> Prober::ask_one(SetupId setup, const Input& input) {
  const Site site{setup, input, {}};
  const Candidates nothing(1);
  const Readings readings = co_await ask_surely(site, nothing, with_offsets);
  co_return readings.front();
}

Job<bool> Prober::stays_complete(const Site& site, const Bytes& candidate) {
  if (!trust.noisy()) co_return true;
  const Candidates twice(2, candidate);
  const Readings readings = co_await ask(site, twice);
  co_return std::ranges::all_of(readings, is_complete, &Reading::mark);
}

Job<std::optional<Bytes>> Prober::find_complete(const Site& site, const Candidates& candidates,
                                                const Readings& readings) {
  Candidates found;
  for (std::size_t i = 0; i < readings.size(); ++i) {
    if (is_complete(readings[i].mark)) found.push_back(candidates[i]);
  }
  std::ranges::stable_sort(found, {}, &Bytes::size);
  for (const Bytes& candidate : found) {
    const bool sure = co_await stays_complete(site, candidate);
    if (sure) co_return candidate;
  }
  co_return std::nullopt;
}

Job<std::optional<Bytes>> Prober::ask_for_complete(const Site& site, const Candidates& candidates) {
  const Readings readings = co_await ask(site, candidates);
  co_return co_await find_complete(site, candidates, readings);
}

double Prober::full_sweep_ratio(std::size_t size, std::size_t sample) const {
  const std::size_t all = options_.alphabet.size();
  return exchange_.has_time_to_spare(size, all)
             ? 1
             : exchange_.cost(size, all, 0) / exchange_.cost(size, sample, sample);
}

Job<> Prober::calibrate(const Site& site, const Candidates& candidates) {
  const Wants wants{.offset = true, .cycles = options_.device.cycles};
  const Readings first = co_await ask(site, candidates, wants);
  // Where each result is dear, the audits of later sweeps have to do.
  constexpr double patience = 1;  // seconds
  const double each = exchange_.cost(site.size(), candidates.size(), 0);
  const std::size_t enough = calibration_results / candidates.size() + 1;
  const auto rounds = std::clamp<std::size_t>(std::min<double>(enough, patience / each), 1, 8);
  std::size_t other_details = 0, other_cycles = 0, compared = 0;
  for (std::size_t round = 0; round < rounds; ++round) {
    Candidates safe;
    std::vector<const Reading*> before;
    for (std::size_t i = 0; i < first.size(); ++i) {
      if (!first[i].has_result()) continue;
      safe.push_back(candidates[i]);
      before.push_back(&first[i]);
    }
    const Readings again = co_await ask(site, safe, wants);
    for (std::size_t i = 0; i < again.size(); ++i, ++compared) {
      const bool same_kind = kind_of(again[i].mark) == kind_of(before[i]->mark);
      trust.differed += !same_kind;
      other_details += same_kind && again[i].mark != before[i]->mark;
      // A counter that ticks more slowly than the CPU rounds either way.
      other_cycles +=
          std::max(again[i].cycles, before[i]->cycles) - std::min(again[i].cycles, before[i]->cycles) > 1;
    }
  }
  trust.compared += compared;
  trust.details = other_details * 20 <= compared;
  // An interrupt now and then spoils a count, and asking twice gets past that.
  trust.cycles = options_.device.cycles && other_cycles * 4 <= compared;
  trust.end_offset_is_open = offsets_stand_for_open(site, candidates, first);
}

std::optional<SetupId> Prober::id_of(const Setup& setup) {
  const auto found = std::ranges::find(setups, setup);
  if (found != setups.end()) return found - setups.begin();
  if (setups.size() == most_setups) return {};
  setups.push_back(setup);
  return setups.size() - 1;
}

}  // namespace feeler::guided
