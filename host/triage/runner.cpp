#include "host/triage/runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "host/triage/signature.hpp"

namespace feeler {
namespace {

/// Known faults may take one part in this many of the device's time.
constexpr long known_fault_share = 25;
constexpr unsigned most_fruitless = 8;

std::size_t count_pending(const std::deque<Answer>& answers) {
  std::size_t count = 0;
  for (const Answer& answer : answers) {
    count += static_cast<std::size_t>(std::ranges::count(answer.results, Outcome::pending, &Result::outcome));
  }
  return count;
}

}  // namespace

Runner::Runner(Device& device, KnownFaults& known, RunnerOptions options)
    : device_(device), known_(known), options_(std::move(options)) {}

void Runner::submit(Query query) {
  const std::size_t count = query.candidates.size();
  waiting_.push_back({.query = std::move(query), .results = std::vector<Result>(count)});
  dispatch();
}

void Runner::dispatch() {
  for (; !waiting_.empty() && device_has_room(); waiting_.pop_front()) {
    if (options_.avoid && !known_.avoidance().empty()) mark_avoided(waiting_.front());
    device_.submit(std::move(waiting_.front()));
  }
}

void Runner::mark_avoided(Answer& answer) {
  const Query& query = answer.query;
  const Time now = device_.clock().now();
  Input input = query.prefix;
  for (std::size_t i = 0; i < query.candidates.size(); ++i) {
    if (answer.results[i].outcome != Outcome::pending) continue;
    input.resize(query.prefix.size());
    input.append(query.candidates[i]).append(query.tail);
    if (known_.avoidance().predict(query.setup, input) == nullptr) continue;
    if (now < next_let_through_ || let_through_) {
      answer.results[i].outcome = Outcome::avoided;
    } else {
      let_through_ = Culprit{query.id, input};
    }
  }
}

void Runner::learn_from(const Answer& answer) {
  const Query& query = answer.query;
  const bool had_let_through = let_through_ && let_through_->query_id == query.id;
  const std::size_t sample = random_.below(std::max<std::size_t>(query.candidates.size(), 1));
  for (std::size_t i = 0; i < query.candidates.size(); ++i) {
    const bool telling = i == sample || (had_let_through && query.input(i) == let_through_->input);
    if (telling && is_verdict(answer.results[i].outcome)) {
      known_.avoidance().learn_survivor(query.setup, query.input(i));
    }
  }
  if (had_let_through) let_through_.reset();
}

Answer Runner::receive() {
  for (;;) {
    dispatch();
    auto received = device_.receive();
    if (auto* answer = std::get_if<Answer>(&received)) {
      fruitless_ = 0;
      if (options_.avoid) learn_from(*answer);
      return std::move(*answer);
    }
    handle(std::get<Interruption>(received));
  }
}

std::vector<Query> Runner::abandon() {
  std::vector<Query> queries;
  for (Answer& answer : std::exchange(waiting_, {})) queries.push_back(std::move(answer.query));
  let_through_.reset();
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
  waiting_.insert(waiting_.begin(), std::make_move_iterator(interruption.unfinished.begin()),
                  std::make_move_iterator(interruption.unfinished.end()));
  if (interruption.lost) {
    report_unreproduced(interruption);
    throw LinkError(*interruption.lost);
  }
  const std::size_t pending = count_pending(waiting_);
  fruitless_ = pending < std::exchange(pending_before_, pending) ? 1 : fruitless_ + 1;
  if (fruitless_ > most_fruitless) {
    const std::string& cause = device_.last_break();
    throw LinkError(fmt::format("{} keeps failing, whatever the input: {}", device_.config().name,
                                cause.empty() ? interruption.incident.fault.describe() : cause),
                    cause.empty()
                        ? "check its power and its cable, that its main loop feeds the watchdog, and "
                          "that --timeout is long enough"
                        : "");
  }
  // A stall in the link is simply asked again. Only one that repeats can be a very slow input.
  const Incident& incident = interruption.incident;
  if (incident.link_only && (fruitless_ < 2 || incident.fault.cause != Fault::Cause::silence)) return;

  if (blame_known(interruption) || investigate(interruption)) return;
  report_unreproduced(interruption);
}

bool Runner::blame_known(const Interruption& interruption) {
  const auto suspect = suspect_of(interruption);
  if (!options_.avoid || !suspect) return false;
  const Culprit culprit{suspect->id, suspect->input(0)};
  Finding* known = known_.match(interruption.incident.fault, suspect->case_at(0));
  if (known == nullptr || !known_.is_prompt(*known)) return false;
  ++known->hits;
  conclude({*known, false, culprit}, suspect->setup, known->reproducer.inputs.size() == 1,
           interruption.began);
  return true;
}

bool Runner::investigate(const Interruption& interruption) {
  struct Activity {
    const RunnerOptions& options;
    ~Activity() { options.on_activity(""); }
  } const activity{options_};

  options_.on_activity("looking for the cause of: " + interruption.incident.fault.describe());
  Investigation investigation(device_, interruption.incident, options_.limits);
  Finding* finding = nullptr;
  bool is_new = false;
  try {
    if (!investigation.locate(interruption)) return false;
    const Finding& located = investigation.finding();
    finding = known_.match(located.fault, located.reproducer);
    if (finding != nullptr) {
      // Reboots from outside may have happened to fall on an input that only looks like a known one.
      if (!located.fault.self_reported() && located.signature != finding->signature) {
        investigation.confirm();
        if (!located.confirmed) return false;
      }
      ++finding->hits;
    } else {
      options_.on_activity("minimising and confirming: " + located.fault.describe());
      if (options_.minimise) investigation.minimise();
      investigation.confirm();
      if (!located.confirmed && !located.fault.self_reported()) return false;
      std::tie(finding, is_new) = known_.add(located);
    }
  } catch (const LinkError&) {
    report_unreproduced(interruption);
    throw;
  }
  if (!finding->confirmed) {
    options_.on_fault({*finding, is_new, std::nullopt});
    return true;
  }
  known_.note_timing(*finding, investigation.is_prompt());
  const Finding& located = investigation.finding();
  conclude({*finding, is_new, investigation.culprit()}, located.reproducer.setup,
           located.reproducer.inputs.size() == 1, interruption.began);
  return true;
}

void Runner::conclude(const FaultReport& report, const Setup& setup, bool by_itself, Time began) {
  const Culprit& culprit = *report.culprit;
  known_.avoidance().learn_hit(report.finding.signature, setup, culprit.input, by_itself);
  const Time now = device_.clock().now();
  next_let_through_ = now + (report.is_new ? 1s : (now - began) * known_fault_share);

  // Of equal candidates, the first that has no result is the one that did not return.
  for (Answer& answer : waiting_) {
    if (answer.query.id != culprit.query_id) continue;
    Result* blamed = nullptr;
    for (std::size_t i = 0; i < answer.results.size(); ++i) {
      const bool settled = blamed != nullptr && blamed->outcome == Outcome::pending;
      if (!settled && answer.query.input(i) == culprit.input) blamed = &answer.results[i];
    }
    if (blamed != nullptr) *blamed = {.outcome = report.finding.fault.outcome()};
  }
  fruitless_ = 0;
  options_.on_fault(report);
}

/// Keeps what may still be a bug, apart from the findings: a fault that the device reported, or the
/// last input before it was lost.
void Runner::report_unreproduced(const Interruption& interruption) {
  const Fault& fault = interruption.incident.fault;
  const auto suspect = suspect_of(interruption);
  if (!fault.self_reported()) ++unexplained_;
  if (!fault.self_reported() && (!interruption.lost || interruption.in_flight.empty())) return;

  Finding finding{.fault = fault, .log = interruption.log, .board = device_.config().name};
  finding.firmware = device_.info().identity;
  if (suspect) finding.reproducer.setup = suspect->setup;
  finding.original = finding.reproducer.inputs =
      inputs_of(suspect ? Steps{*suspect} : interruption.in_flight);
  finding.attempts = interruption.lost || !suspect ? 0 : usual_attempts;
  finding.signature = signature_of(fault, finding.reproducer.inputs);
  const auto [known, is_new] = known_.add(std::move(finding));
  options_.on_fault({*known, is_new, std::nullopt});
}

}  // namespace feeler
