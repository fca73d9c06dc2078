#include "host/search/guided/exchange.hpp"

#include <algorithm>
#include <bit>

#include "host/core/recipe.hpp"

namespace feeler::guided {
namespace {

std::size_t coded_size(std::optional<std::uint32_t> number) {
  return number ? (std::bit_width(*number | 1) + 6) / 7 : 0;
}

/// About how many bytes a shim takes to send these. Equal neighbours share one entry.
std::size_t coded_size(const std::vector<Result>& results) {
  constexpr std::size_t verdicts_in_a_byte = 5, frame_payload = 30, frame_overhead = 10;
  const auto is_verdict_alone = [](const Result& result) {
    return result.is_filtered && result.outcome != Outcome::unknown;
  };
  std::size_t bytes = std::ranges::count_if(results, is_verdict_alone) / verdicts_in_a_byte;
  for (std::size_t i = 1; i < results.size(); ++i) {
    const Result& result = results[i];
    if (result.is_filtered || result == results[i - 1]) continue;
    bytes += 1 + (result.detail ? 2 : 0) + coded_size(result.offset) + coded_size(result.cycles);
  }
  return bytes + bytes / frame_payload * frame_overhead;
}

}  // namespace

Exchange::Exchange(const DeviceInfo& device, Pace pace)
    : costs_(device.costs),
      pace_(pace),
      sweeps_(device.sweeps),
      assist_(device.assist),
      in_flight_(device.in_flight) {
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
  const Load load = load_of(query);
  spent(current_->work) += cost_of(load);
  query.id = ++last_id_;
  waiting_.emplace(query.id, Waiting{&waiter, job, current_, load});
  ready_.push_back(std::move(query));
}

bool Exchange::has_query(Work work) const {
  return std::ranges::any_of(ready_, [&](const Query& query) { return work_of(query) == work; });
}

std::optional<Query> Exchange::next(std::optional<Work> work) {
  const auto found =
      std::ranges::find_if(ready_, [&](const Query& query) { return !work || work_of(query) == work; });
  if (found == ready_.end()) return {};
  Query query = std::move(*found);
  ready_.erase(found);
  Waiting& waiting = waiting_.at(query.id);
  waiting.is_sent = true;
  recent_link_ += (waiting.load.link - recent_link_) / tuning::queries_remembered;
  recent_run_ += (waiting.load.run - recent_run_) / tuning::queries_remembered;
  return query;
}

void Exchange::take(const Answer& answer) {
  const auto found = waiting_.find(answer.query.id);
  if (found == waiting_.end()) return;
  const Waiting waiting = found->second;
  waiting_.erase(found);
  const double cost = cost_of(waiting.load), faults = to_seconds(answer.fault_time);
  // The link runs both ways at once, so results cost time only where they outlast the rest.
  const double excess = sweeps_ ? std::max(link_time(coded_size(answer.results)) - cost, 0.0) : 0;
  seconds_ += cost;
  Account& account = accounts_[waiting.owner->work];
  account.spent += excess * (answer.query.wants.cycles ? pace_.stall_charge : 1) + faults;
  account.rest_end = std::max(account.rest_end, seconds_) + faults * tuning::rest_after_faults;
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
  return cost_of(Load{link_time(size + list_size), run_time(size) * count});
}

Exchange::Load Exchange::load_of(const Query& query) const {
  const auto listed = [](const std::vector<Bytes>& candidates) {
    std::size_t bytes = 0;
    for (const Bytes& candidate : candidates) bytes += candidate.size() == 1 ? 0 : candidate.size() + 1;
    return bytes;
  };
  const std::size_t count = query.candidates.size(), around = query.prefix.size() + query.tail.size();
  const std::size_t list = listed(query.candidates);
  const double run = run_time(around + list / count) * count;
  if (!sweeps_) return {count * link_time(around + list / count), run};
  std::size_t sent = around + list;
  if (const Recipe* recipe = assist_ ? query.recipe.get() : nullptr) {
    sent = tuning::assist_header_bytes + recipe->head.size() + recipe->tail.size() + listed(query.parts) +
           (recipe->mutation ? recipe->mutation->donor.size() : 0);
  }
  return {link_time(sent), run};
}

double Exchange::cost_of(Load load) const {
  return sweeps_ && in_flight_ > 1 ? std::max(load.link, load.run) : load.link + load.run;
}

bool Exchange::is_link_bound() const {
  double link = to_seconds(costs_.round_trip), run = 0;
  for (const auto& [id, waiting] : waiting_) {
    if (waiting.is_sent) link += waiting.load.link, run += waiting.load.run;
  }
  return in_flight_ > 1 && run < pace_.margin * link;
}

bool Exchange::has_time_to_spare(std::size_t size, std::size_t count) const {
  if (!sweeps_ || in_flight_ <= 1 || recent_run_ >= 0.8 * recent_link_) return false;
  // The link stops once every slot is taken, so it must have work for at least half of the sweep.
  return run_time(size) * count <= 2 * (in_flight_ - 1) * recent_link_;
}

}  // namespace feeler::guided
