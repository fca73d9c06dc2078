#include "host/triage/runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

namespace feeler {
namespace {

constexpr unsigned most_fruitless = 8;
/// Searches for a slow input that find none may take one part in this many of the time.
constexpr long fruitless_search_share = 50;

std::size_t count_pending(const std::deque<Answer>& answers) {
  std::size_t count = 0;
  for (const Answer& answer : answers) {
    count += static_cast<std::size_t>(std::ranges::count(answer.results, Outcome::pending, &Result::outcome));
  }
  return count;
}

}  // namespace

Runner::Runner(Device& device, KnownFaults& known, RunnerOptions options)
    : device_(device),
      options_(std::move(options)),
      skipper_(device.clock(), known.skip_rules(), options_.avoid),
      examiner_(device, known, options_, skipper_, pace_) {}

void Runner::submit(Query query) {
  const std::size_t count = query.candidates.size();
  waiting_.push_back({.query = std::move(query), .results = std::vector<Result>(count)});
  dispatch();
}

void Runner::dispatch() {
  while (!waiting_.empty() && !gives_up_ && device_has_room()) {
    Answer& next = waiting_.front();
    if (!planned_) {
      const auto sample = device_.outstanding() == 0 ? skipper_.pick_sample(next) : std::nullopt;
      if (sample) return submit_alone(*sample);
      const std::vector<std::size_t> slow = skipper_.plan(next);
      planned_.emplace(slow.begin(), slow.end());
    }
    if (!planned_->empty()) {
      if (device_.outstanding() != 0) return;
      submit_alone(planned_->front());
      return planned_->pop_front();
    }
    planned_.reset();
    device_.submit(std::move(next));
    waiting_.pop_front();
  }
}

void Runner::submit_alone(std::size_t index) {
  Answer answer = std::move(waiting_.front());
  waiting_.pop_front();
  alone_ = Alone{index};
  for (std::size_t i = 0; i < answer.results.size(); ++i) {
    if (i == index || answer.results[i].outcome != Outcome::pending) continue;
    answer.results[i].outcome = Outcome::avoided;
    alone_->held_back.push_back(i);
  }
  device_.submit(std::move(answer));
}

void Runner::take_back(Answer answer) {
  if (alone_) {
    for (const std::size_t index : alone_->held_back) answer.results[index].outcome = Outcome::pending;
  }
  alone_.reset();
  waiting_.push_front(std::move(answer));
}

void Runner::learn_from(const Answer& answer) {
  const auto [count, time] = device_.last_batch();
  if (alone_) {
    const Case ran = answer.query.case_at(alone_->index);
    if (count == 0) return;
    if (planned_) skipper_.charge_slow(time);
    if (!pace_.is_slow_input(ran, time)) return skipper_.note_harmless(ran);
    // One timing is evidence only of what a rule has foreseen.
    if (planned_) skipper_.note_slow(ran, time);
    return;
  }
  if (!pace_.is_slow_batch(answer.query, count, time)) {
    if (options_.avoid) skipper_.note_answer(answer);
    return;
  }
  in_slow_batches_ += time;
  if (options_.avoid && !slow_answer_ && in_slow_batches_ > options_.slow_batch_allowance &&
      device_.clock().now() >= next_slow_search_)
    slow_answer_ = {answer, time};
}

Answer Runner::receive() {
  for (;;) {
    dispatch();
    if (gives_up_) {
      Answer rest = std::move(waiting_.front());
      waiting_.pop_front();
      gives_up_ = !waiting_.empty();
      skipper_.finish(rest.query.id);
      return rest;
    }
    auto received = device_.receive();
    auto* answer = std::get_if<Answer>(&received);
    if (answer == nullptr) {
      handle(std::get<Interruption>(received));
      continue;
    }
    fruitless_ = 0;
    learn_from(*answer);
    if (alone_) {
      take_back(std::move(*answer));
      gives_up_ = options_.is_ending();
      if (gives_up_) planned_.reset();
      continue;
    }
    skipper_.finish(answer->query.id);
    if (slow_answer_ && device_.outstanding() == 0) {
      const Time began = device_.clock().now();
      const auto [slow, time] = *std::exchange(slow_answer_, std::nullopt);
      if (!options_.is_ending() && !examiner_.find_slow_input(slow, time))
        next_slow_search_ = began + (device_.clock().now() - began) * fruitless_search_share;
    }
    return std::move(*answer);
  }
}

std::vector<Query> Runner::abandon() {
  std::vector<Query> queries;
  for (Answer& answer : std::exchange(waiting_, {})) {
    skipper_.finish(answer.query.id);
    queries.push_back(std::move(answer.query));
  }
  fruitless_ = 0;
  return queries;
}

Answer Runner::ask(Query query) {
  submit(std::move(query));
  return receive();
}

void Runner::settle() {
  if (device_.is_fresh()) return;
  if (auto interruption = device_.settle(device_.config().settle)) handle(*interruption);
}

void Runner::handle(Interruption& interruption) {
  const bool was_alone = alone_.has_value();
  planned_.reset();
  slow_answer_.reset();
  for (const Answer& answer : std::views::reverse(interruption.unfinished)) take_back(answer);
  if (interruption.lost) {
    examiner_.report_loss(interruption);
    throw LinkError(*interruption.lost);
  }
  const std::size_t pending = count_pending(waiting_);
  fruitless_ = pending < std::exchange(pending_before_, pending) ? 1 : fruitless_ + 1;
  if (fruitless_ > most_fruitless) {
    options_.on_seen(nullptr);
    const std::string& cause = device_.last_break();
    throw LinkError(fmt::format("{} keeps failing, whatever the input: {}", device_.config().name,
                                cause.empty() ? interruption.incident.fault.describe() : cause),
                    cause.empty()
                        ? "check its power and its cable, that its main loop feeds the watchdog, and "
                          "that --timeout is long enough"
                        : "");
  }
  const Examiner::Conclusion conclusion = examiner_.examine(interruption, fruitless_, was_alone);
  if (conclusion.has_learned || conclusion.blamed) fruitless_ = 0;
  if (conclusion.blamed) retire(*conclusion.blamed);
  // A query that a board cannot get through from its boot, as with a quick leak, would be sent for ever.
  if (conclusion.was_leak && !waiting_.empty()) {
    Answer& first = waiting_.front();
    if (std::exchange(first_at_leak_, first.query.id) == first.query.id) skipper_.thin_out(first);
  }
  gives_up_ = !waiting_.empty() && (options_.is_ending() || options_.limits.must_stop());
}

void Runner::retire(const Blamed& blamed) {
  // Of equal candidates, the first that has no result is the one that did not return.
  for (Answer& answer : waiting_) {
    if (answer.query.id != blamed.culprit.query_id) continue;
    Result* result = nullptr;
    for (std::size_t i = 0; i < answer.results.size(); ++i) {
      const bool settled = result != nullptr && result->outcome == Outcome::pending;
      if (!settled && answer.query.input(i) == blamed.culprit.input) result = &answer.results[i];
    }
    if (result != nullptr) *result = {.outcome = blamed.outcome};
    answer.fault_time += blamed.cost;
  }
}

}  // namespace feeler
