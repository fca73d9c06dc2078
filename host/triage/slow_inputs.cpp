#include "host/triage/slow_inputs.hpp"

#include <algorithm>
#include <set>

namespace feeler {
namespace {

/// An input is slow if it takes this many times the usual time, and this much more than it.
constexpr long slow_factor = 16;
constexpr Duration least_slow_input = 2ms;
/// A batch is looked into if it takes this many times the usual time, and this much more.
constexpr long slow_batch_factor = 3;
constexpr Duration least_slow_batch = 20ms;
/// A busy host makes any input look slow now and then, so the least of several times counts.
constexpr unsigned most_timings = 3;
constexpr Duration beyond_host_delays = 100ms;
/// The candidates that are timed before a bisection, and beside one that is slow.
constexpr std::size_t most_kinds = 8, neighbours = 4;
constexpr Duration longest_run_of_singles = 5s;
/// What a request and its results take on the link besides the input, and for each further candidate.
constexpr std::size_t framing_size = 32, result_size = 2;

}  // namespace

bool UsualPace::is_slow_batch(const Query& query, std::size_t count, Duration time) {
  if (!device_.info().sweeps || count == 0) return false;
  const Costs& costs = device_.info().costs;
  std::size_t bytes = framing_size + query.prefix.size() + query.tail.size() + result_size * count;
  for (const Bytes& candidate : query.candidates) bytes += candidate.size() > 1 ? candidate.size() : 0;
  const auto runs = static_cast<long>(count * (1 + query.setup.size()));
  const Duration link = costs.round_trip + costs.per_byte * static_cast<long>(bytes);
  if (per_execution_ && time > link + slow_batch_factor * *per_execution_ * runs + least_slow_batch)
    return true;
  // A short request is mostly link time, and says less.
  const Duration sample = std::max(time - costs.round_trip, time / 2) / runs;
  per_execution_ =
      per_execution_ ? *per_execution_ + (sample - *per_execution_) / (runs >= 16 ? 16 : 256) : sample;
  return false;
}

bool UsualPace::is_slow_input(const Case& input, Duration time) const {
  const Costs& costs = device_.info().costs;
  const Duration link =
      2 * (costs.round_trip + costs.per_byte * static_cast<long>(framing_size + input.input().size()));
  const Duration usual = per_execution_.value_or(0s) * static_cast<long>(1 + input.setup.size());
  return device_.info().sweeps && time > link + std::max(slow_factor * usual, least_slow_input);
}

/// Nothing if the device went down.
std::optional<Duration> SlowInputSearch::time_of(const Query& step) {
  if (failure_) return std::nullopt;
  Device& device = trials_.device();
  const Duration before = device.busy_time();
  if (auto failure = trials_.run({step}, std::nullopt)) failure_ = {step, std::move(*failure)};
  return failure_ ? std::nullopt : std::optional(device.busy_time() - before);
}

std::optional<Duration> SlowInputSearch::slow_time_of(const Query& query, std::size_t index) {
  Duration least = Duration::max();
  for (unsigned run = 0; run < most_timings && (run < 2 || least < beyond_host_delays); ++run) {
    const auto time = time_of(query.subset({index}));
    if (!time || !pace_.is_slow_input(query.case_at(index), *time)) return std::nullopt;
    least = std::min(least, *time);
  }
  return least;
}

/// If the candidate is slow, also learns whether the rest of its query is.
bool SlowInputSearch::examine(const Query& query, std::size_t index) {
  const auto time = slow_time_of(query, index);
  if (!time) return false;
  std::vector<std::pair<std::size_t, Duration>> slow{{index, *time}};
  const std::size_t count = query.candidates.size();
  for (std::size_t n = 1; n <= neighbours && n < count && !failure_; ++n) {
    const std::size_t other = (index + std::max(n, n * count / (neighbours + 1))) % count;
    const auto taken = time_of(query.subset({other}));
    if (taken && pace_.is_slow_input(query.case_at(other), *taken) && *taken > *time / 2) {
      slow.emplace_back(other, *taken);
    } else if (taken) {
      skipper_.note_harmless(query.case_at(other));
    }
  }
  for (const auto& [at, taken] : slow) skipper_.note_slow(query.case_at(at), taken);
  trials_.device().expect_slow(*time);
  return true;
}

bool SlowInputSearch::search(const Answer& answer, Duration time) {
  const Query& query = answer.query;
  std::vector<std::size_t> rest;
  std::set<std::pair<Outcome, std::optional<std::uint16_t>>> kinds;
  // A slow command is most often the one that was accepted.
  for (const bool accepted : {true, false}) {
    for (std::size_t i = 0; i < answer.results.size(); ++i) {
      const Result& result = answer.results[i];
      if (!is_verdict(result.outcome) || (result.outcome == Outcome::complete) != accepted) continue;
      const bool is_new_kind =
          kinds.size() < most_kinds && kinds.emplace(result.outcome, result.detail).second;
      if (is_new_kind && examine(query, i)) return true;
      if (!is_new_kind) rest.push_back(i);
    }
  }
  for (; rest.size() > 1 && !failure_; time /= 2) {
    const auto middle = rest.begin() + static_cast<long>(rest.size() / 2);
    const Duration first_half = time_of(query.subset({rest.begin(), middle})).value_or(0s);
    if (first_half >= time / 3) {
      rest.erase(middle, rest.end());
      time = 2 * first_half;
    } else {
      rest.erase(rest.begin(), middle);
      time = 2 * (time - first_half);
    }
  }
  return !rest.empty() && examine(query, rest[0]);
}

bool SlowInputSearch::run_each(const Query& query, const std::vector<std::size_t>& indexes) {
  const Clock& clock = trials_.device().clock();
  const Time end = clock.now() + longest_run_of_singles;
  for (const std::size_t index : indexes) {
    if (examine(query, index)) return true;
    if (failure_ || clock.now() > end) return false;
  }
  return false;
}

}  // namespace feeler
