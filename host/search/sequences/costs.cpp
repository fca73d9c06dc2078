#include "host/search/sequences/costs.hpp"

#include <algorithm>

namespace feeler::sequences {
namespace {

/// A fault costs at least a boot, and the search cannot see how long that takes.
constexpr double fault_seconds = 0.25;
constexpr double queries_remembered = 16, restarts_remembered = 4, bytes_that_double_a_run = 32;
constexpr std::size_t least_batch = 8, usual_sweep = 24, most_batch = 256;
/// What a case takes in the shim's memory, besides its messages.
constexpr std::size_t case_header = 8, step_header = 3;

}  // namespace

std::size_t size_of(const Sequence& messages) {
  std::size_t size = 0;
  for (const Input& message : messages) size += message.size();
  return size;
}

double CostModel::run_time(std::size_t size) const {
  return to_seconds(std::max<Duration>(device_.costs.per_execution, 1us)) *
         (1 + static_cast<double>(size) / bytes_that_double_a_run);
}

double CostModel::round_trip(std::size_t size) const {
  return to_seconds(std::max<Duration>(device_.costs.round_trip, 20us) +
                    device_.costs.per_byte * static_cast<long>(size)) +
         run_time(size);
}

double CostModel::note_query(const Query& query) {
  const std::size_t around = query.prefix.size() + query.tail.size(), listed = size_of(query.candidates);
  const auto count = static_cast<double>(query.candidates.size());
  const std::size_t size = around + listed / std::max<std::size_t>(query.candidates.size(), 1);
  double setup_trips = 0, setup_run = 0;
  for (const Input& step : query.setup) {
    setup_trips += round_trip(step.size());
    setup_run += run_time(step.size());
  }
  if (!device_.keeps_setup) return count * round_trip(size);
  if (!fits(query.setup, size)) return count * (setup_trips + round_trip(size));

  const bool is_range = listed == query.candidates.size() && listed > 2 * usual_sweep;
  const std::size_t bytes = size_of(query.setup) + query.setup.size() + around +
                            (is_range ? 0 : listed + query.candidates.size() / 2);
  const double link = to_seconds(device_.costs.per_query) * (query.wants.reply ? 2 * count : 1) +
                      to_seconds(device_.costs.per_byte) * static_cast<double>(bytes);
  const double run = count * run_time(size) + setup_run * (device_.restores ? 1 : count);
  recent_link_ += (link - recent_link_) / queries_remembered;
  recent_run_ += (run - recent_run_) / queries_remembered;
  return device_.in_flight > 1 ? std::max(link, run) : link + run;
}

double CostModel::note_answer(const Answer& answer) {
  const double restart = to_seconds(answer.restart_time);
  if (restart > 0) restart_ += (restart - restart_) / (restart_ == 0 ? 1 : restarts_remembered);
  const auto faults = std::ranges::count_if(answer.results, is_fault, &Result::outcome);
  return restart + static_cast<double>(faults) * std::max(fault_seconds, restart_);
}

bool CostModel::is_link_bound() const {
  // With few queries in flight, the two overlap only in part.
  constexpr double margin = 3;
  return device_.sweeps && recent_run_ < margin * recent_link_;
}

double CostModel::unit() const { return restart_ + round_trip(0) + usual_sweep * run_time(0); }

std::size_t CostModel::batch() const {
  if (device_.sweeps) return is_link_bound() ? most_batch : usual_sweep;
  return std::clamp(static_cast<std::size_t>(2 * restart_ / round_trip(0)), least_batch, most_batch);
}

bool CostModel::fits(const Setup& setup, std::size_t message_size) const {
  return !device_.keeps_setup ||
         case_header + size_of(setup) + step_header * setup.size() + message_size <= device_.max_case;
}

}  // namespace feeler::sequences
