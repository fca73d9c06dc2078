#include "host/search/guided/exchange.hpp"

#include <algorithm>

namespace feeler::guided {

Exchange::Exchange(const DeviceInfo& device)
    : costs_(device.costs), sweeps_(device.sweeps), overlaps_(device.in_flight > 1) {
  // A device that states no costs still must not look free.
  costs_.per_execution = std::max<Duration>(costs_.per_execution, 1us);
  costs_.per_query = std::max<Duration>(overlaps_ ? costs_.per_query : costs_.round_trip, 20us);
}

void Exchange::start(Work work, Job<> job) {
  current_ = jobs_.insert(jobs_.end(), Running{work, std::move(job)});
  current_->job.start();
  if (current_->job.done()) jobs_.erase(current_);
}

void Exchange::post(Waiter& waiter, std::coroutine_handle<> job) {
  Query& query = waiter.query;
  std::size_t list_size = 0;
  for (const Bytes& candidate : query.candidates)
    list_size += candidate.size() == 1 ? 0 : candidate.size() + 1;
  spent(current_->work) += cost(query.prefix.size() + query.tail.size(), query.candidates.size(), list_size);
  query.id = ++last_id_;
  waiting_.emplace(query.id, Waiting{&waiter, job, current_});
  ready_.push_back(std::move(query));
}

std::optional<Query> Exchange::next() {
  if (ready_.empty()) return {};
  Query query = std::move(ready_.front());
  ready_.pop_front();
  return query;
}

void Exchange::take(const Answer& answer) {
  const auto found = waiting_.find(answer.query.id);
  if (found == waiting_.end()) return;
  const Waiting waiting = found->second;
  waiting_.erase(found);
  waiting.waiter->answer = &answer;
  current_ = waiting.owner;
  waiting.handle.resume();
  if (current_->job.done()) jobs_.erase(current_);
}

void Exchange::take_back(const Query& query) {
  if (waiting_.contains(query.id)) ready_.push_front(query);
}

double Exchange::cost(std::size_t size, std::size_t count, std::size_t list_size) const {
  const double query = to_seconds(costs_.per_query), byte = to_seconds(costs_.per_byte);
  // Costs are measured with the smallest input, and a parser takes longer over a longer one.
  constexpr double bytes_that_double_a_run = 32;
  const double run = to_seconds(costs_.per_execution) * (1 + size / bytes_that_double_a_run);
  if (!sweeps_) return count * (query + byte * size + run) + byte * list_size;
  const double link = query + byte * (size + list_size);
  return overlaps_ ? std::max(link, run * count) : link + run * count;
}

}  // namespace feeler::guided
