#include "host/search/guided/exchange.hpp"

#include <algorithm>

namespace feeler::guided {

Exchange::Exchange(const DeviceInfo& device)
    : costs_(device.costs), sweeps_(device.sweeps), in_flight_(device.in_flight) {
  // A device that states no costs still must not look free.
  costs_.per_execution = std::max<Duration>(costs_.per_execution, 1us);
  costs_.per_query = std::max<Duration>(in_flight_ > 1 ? costs_.per_query : costs_.round_trip, 20us);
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
  const std::size_t size = query.prefix.size() + query.tail.size(), count = query.candidates.size();
  spent(current_->work) += cost(size, count, list_size);
  constexpr double queries_remembered = 16;
  recent_link_ += (link_time(size + list_size) - recent_link_) / queries_remembered;
  recent_run_ += (run_time(size) * count - recent_run_) / queries_remembered;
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

double Exchange::link_time(std::size_t bytes) const {
  return to_seconds(costs_.per_query) + to_seconds(costs_.per_byte) * bytes;
}

double Exchange::run_time(std::size_t size) const {
  // Costs are measured with the smallest input, and a parser takes longer over a longer one.
  constexpr double bytes_that_double_a_run = 32;
  return to_seconds(costs_.per_execution) * (1 + size / bytes_that_double_a_run);
}

double Exchange::cost(std::size_t size, std::size_t count, std::size_t list_size) const {
  if (!sweeps_) return count * (link_time(size) + run_time(size)) + to_seconds(costs_.per_byte) * list_size;
  const double link = link_time(size + list_size), run = run_time(size) * count;
  return in_flight_ > 1 ? std::max(link, run) : link + run;
}

bool Exchange::has_time_to_spare(std::size_t size, std::size_t count) const {
  if (!sweeps_ || in_flight_ <= 1 || recent_run_ >= 0.8 * recent_link_) return false;
  // The link stops once every slot is taken, so it must have work for at least half of the sweep.
  return run_time(size) * count <= 2 * (in_flight_ - 1) * recent_link_;
}

}  // namespace feeler::guided
