#include "host/triage/investigation.hpp"

#include "host/core/carry.hpp"
#include "host/triage/setup_shrink.hpp"
#include "host/triage/shrink.hpp"
#include "host/triage/signature.hpp"

namespace feeler {
namespace {

constexpr unsigned most_attempts = 10;

/// What ran before the device went down, as far as is known. Oldest first.
Steps recent_steps(const Interruption& interruption) {
  Steps steps(interruption.history.recent().begin(), interruption.history.recent().end());
  const auto& place = interruption.incident.place;
  const std::size_t count = place ? place->query + 1 : interruption.in_flight.size();
  steps.insert(steps.end(), interruption.in_flight.begin(),
               interruption.in_flight.begin() + static_cast<long>(count));
  if (place) steps.back().candidates.resize(place->candidate + 1);
  return steps;
}

}  // namespace

std::optional<Query> suspect_of(const Interruption& interruption) {
  const auto& in_flight = interruption.in_flight;
  if (const auto& place = interruption.incident.place)
    return in_flight.at(place->query).subset({place->candidate});
  if (in_flight.size() == 1 && in_flight[0].candidates.size() == 1) return in_flight[0];
  return std::nullopt;
}

Investigation::Investigation(Device& device, const Incident& incident, TriageLimits limits)
    : trials_(device), limits_(std::move(limits)), incident_(incident), settle_(device.config().settle) {
  finding_.fault = incident.fault;
  finding_.board = device.config().name;
  finding_.firmware = device.info().identity;
}

bool Investigation::reproduces(const Steps& steps, Reset reset) {
  auto failure =
      reset == Reset::always ? trials_.run_fresh(steps, settle_) : trials_.run_lazily(steps, settle_);
  if (!failure || !counts(*failure)) return false;
  const Fault& seen = failure->incident.fault;
  // Trouble from outside strikes at any point of a long run. A real fault comes where it came before.
  if (!seen.self_reported() && (failure->sent < steps.size() || last_->incident.fault.self_reported()))
    return false;
  // Until the cause is known any other fault will do, since a damaged device can fail in many ways.
  if (located_ && !resembles(finding_.fault, finding_.original, seen, inputs_of(steps))) return false;
  last_ = std::move(failure);
  return true;
}

/// A link that broke says nothing about an input. Silence that ends by itself may: a very slow input.
bool Investigation::counts(const TrialFailure& failure) const {
  const Incident& seen = failure.incident;
  return !seen.link_only || (incident_.link_only && seen.fault.cause == Fault::Cause::silence);
}

bool Investigation::fails_by_itself(Duration within) {
  const auto failure = trials_.run_fresh({}, within);
  return failure && failure->incident.fault.cause == last_->incident.fault.cause;
}

Investigation::Evidence Investigation::try_as_cause(Steps steps) {
  last_ = trials_.run_fresh(steps, settle_);
  if (!last_ || !counts(*last_)) return Evidence::none;
  steps.resize(last_->sent);
  const auto again = [&] { return reproduces(steps, Reset::always); };
  if (!last_->incident.fault.self_reported() && !again() && !again()) return Evidence::none;
  // A watchdog that nothing feeds would "reproduce" on any history that is long enough.
  const bool at_once = last_->prompt && steps.size() == 1;
  if (!at_once && fails_by_itself(last_->after + settle_)) return Evidence::not_the_inputs;
  narrow(steps);
  settle_on(steps);
  return Evidence::cause;
}

bool Investigation::adopt(const Steps& steps) {
  Evidence evidence = Evidence::none;
  for (unsigned attempt = 0; attempt < usual_attempts && evidence == Evidence::none; ++attempt) {
    evidence = try_as_cause(steps);
  }
  return evidence == Evidence::cause;
}

bool Investigation::locate(const Interruption& interruption) {
  const auto suspect = suspect_of(interruption);
  if (suspect && adopt({*suspect})) return true;

  const Steps recent = recent_steps(interruption);
  const auto last = [&](std::size_t count) {
    return Steps(recent.end() - static_cast<long>(std::min(count, recent.size())), recent.end());
  };
  std::vector<Steps> histories;
  for (std::size_t count = interruption.in_flight.size() + 2; !recent.empty(); count *= 8) {
    histories.push_back(last(count));
    if (count >= recent.size()) break;
  }
  if (interruption.history.has_forgotten()) {
    histories.push_back(interruption.history.accepted());
    for (Query& step : last(interruption.in_flight.size() + 1)) histories.back().push_back(std::move(step));
  }
  for (Steps& history : histories) {
    const Evidence evidence = limits_.hurry() ? Evidence::none : try_as_cause(std::move(history));
    if (evidence != Evidence::none) return evidence == Evidence::cause;
  }
  return false;
}

void Investigation::narrow(Steps& steps) {
  start_budget();
  const auto in_budget = [&] { return has_budget(); };
  shrink(steps, 1, [&](const Steps& fewer) { return reproduces(fewer, Reset::always); }, in_budget);
  for (std::size_t i = steps.size(); i-- > 0;) {
    const auto holds = [&](const std::vector<Bytes>& fewer) {
      Steps trial = steps;
      trial[i].candidates = fewer;
      return reproduces(trial, Reset::always);
    };
    shrink(steps[i].candidates, 1, holds, in_budget);
  }
}

void Investigation::settle_on(const Steps& steps) {
  located_ = true;
  prompt_ = last_->prompt;
  finding_.fault = last_->incident.fault;
  finding_.log = last_->log;
  finding_.reproducer.setup = steps.back().setup;
  culprit_ = {steps.back().id, steps.back().input(steps.back().candidates.size() - 1)};

  // A finding has one set-up. Where the steps changed it, its inputs become plain steps.
  const bool one_setup =
      std::ranges::all_of(steps, [&](const Query& s) { return s.setup == finding_.reproducer.setup; });
  if (!one_setup) finding_.reproducer.setup.clear();
  const Setup* setup = &finding_.reproducer.setup;
  for (const Query& step : steps) {
    if (step.setup != *setup)
      finding_.reproducer.inputs.insert(finding_.reproducer.inputs.end(), step.setup.begin(),
                                        step.setup.end());
    setup = &step.setup;
    for (const Input& input : inputs_of({step})) {
      finding_.reproducer.inputs.push_back(step.raw ? input : trials_.device().fixed(input));
    }
  }
  if (trials_.device().info().keeps_setup && !steps.back().raw) {
    for (Input& step : finding_.reproducer.setup) step = trials_.device().fixed(step);
  }
  finding_.original = finding_.reproducer.inputs;
  original_setup_ = finding_.reproducer.setup;
  finding_.signature = signature_of(finding_.fault, finding_.reproducer.inputs);
  // Most trials pass, and need not wait for a late death if this fault is not one.
  if (prompt_ && finding_.reproducer.inputs.size() == 1) settle_ = 0s;
}

void Investigation::minimise_sequence() {
  Device& device = trials_.device();
  const auto as_case = [](const Sequence& all) { return Case::of_sequence(all).ending_at(all.size() - 1); };
  Sequence messages = finding_.reproducer.messages();
  const auto holds = [&](Sequence& trial) {
    for (Input& message : trial) {
      if (std::ranges::find(messages, message) == messages.end()) message = device.fixed(message);
    }
    Query query = steps_of(as_case(trial))[0];
    query.from_start = true;
    return reproduces({query}, Reset::lazily);
  };
  const CaseTest test{holds, [&] { return has_budget(); }};
  shrink_steps(messages, test);
  start_budget();
  shrink_bytes(messages, test);
  finding_.reproducer = as_case(messages);
  start_budget();
}

void Investigation::minimise() {
  start_budget();
  const Case& found = finding_.reproducer;
  if (trials_.device().info().stateful && !found.setup.empty() && found.inputs.size() == 1)
    minimise_sequence();
  Sequence& inputs = finding_.reproducer.inputs;
  const Reset reset = inputs.size() == 1 ? Reset::lazily : Reset::always;
  if (!finding_.reproducer.setup.empty() && reproduces(steps_of(Case::of_sequence(inputs)), Reset::always))
    finding_.reproducer.setup.clear();

  for (std::size_t i = inputs.size(); i-- > 0 && has_budget();) {
    if (trials_.device().info().stateful && has_carry(inputs[i])) continue;
    Input smallest = inputs[i];
    const auto holds = [&](const Input& smaller) {
      Sequence trial = inputs;
      // A device that sets checksums itself sets them again in each smaller input.
      trial[i] = trials_.device().fixed(smaller);
      if (trial[i] == inputs[i] || trial[i].size() > inputs[i].size()) return false;
      if (!reproduces(steps_of(Case::of_sequence(trial, finding_.reproducer.setup)), reset)) return false;
      inputs = std::move(trial);
      return true;
    };
    shrink(smallest, 0, holds, [&] { return has_budget(); });
    simplify(smallest, holds);
  }
}

/// Overwrites the bytes whose value does not matter, so that duplicates come to look alike. A field
/// that takes no "A" may still take any letter or digit of its own kind.
void Investigation::simplify(Input& input, const std::function<bool(const Input&)>& holds) {
  const auto plainest = [](char) { return 'A'; };
  const auto of_its_kind = [](char c) { return c >= 'a' && c <= 'z' ? 'a' : c >= '1' && c <= '9' ? '1' : c; };
  for (std::size_t run = input.size() / 2; run > 0; run /= 2) {
    for (std::size_t at = input.size(); at >= run; at -= run) {
      for (char (*const replacement)(char) : {+plainest, +of_its_kind}) {
        Input plainer = input;
        const auto first = plainer.begin() + static_cast<long>(at - run);
        std::transform(first, first + static_cast<long>(run), first, replacement);
        if (plainer != input && has_budget() && holds(plainer)) input = std::move(plainer);
      }
    }
  }
  // A byte's top bit is often a flag that does not matter, such as UDS's "suppress the reply".
  for (std::size_t at = 0; at < input.size() && has_budget(); ++at) {
    Input plainer = input;
    plainer[at] &= 0x7f;
    if (plainer != input && holds(plainer)) input = std::move(plainer);
  }
}

void Investigation::confirm() {
  settle_ = trials_.device().config().settle;
  count_reproductions();
  if (!finding_.confirmed && finding_.reproducer != Case::of_sequence(finding_.original, original_setup_)) {
    finding_.reproducer = Case::of_sequence(finding_.original, original_setup_);
    count_reproductions();
  }
  finding_.signature = signature_of(finding_.fault, finding_.reproducer.inputs);
}

// A fault that the device itself reports cannot come from the link, so one repeat proves it.
// Silence or a reboot can come from outside, and must repeat three times.
void Investigation::count_reproductions() {
  const unsigned needed = finding_.fault.self_reported() ? 1 : 3;
  const Steps steps = steps_of(finding_.reproducer);
  finding_.reproduced = finding_.attempts = 0;
  const Clock& clock = trials_.device().clock();
  const Time began = clock.now();
  while (finding_.attempts < usual_attempts ||
         (finding_.reproduced < needed && finding_.attempts < most_attempts)) {
    ++finding_.attempts;
    if (!reproduces(steps, Reset::always)) continue;
    ++finding_.reproduced;
    finding_.fault = last_->incident.fault;
    finding_.log = last_->log;
  }
  finding_.confirmed = finding_.reproduced >= needed;
  // A line that is down for good reasons of its own is silent after any input, and after none.
  if (!finding_.confirmed || finding_.fault.self_reported()) return;
  // Outside reboots "reproduce" on any long sequence, so one is held against a longer rest.
  const bool is_long = finding_.reproducer.inputs.size() > 2 || finding_.reproduced < finding_.attempts;
  finding_.confirmed = !fails_by_itself(settle_ + (is_long ? 2 * (clock.now() - began) : 0s));
}

void Investigation::start_budget() {
  budget_ends_ = trials_.device().clock().now() + limits_.time;
  spent_before_ = trials_.device().gate().spent();
  budget_trials_ = trials_.count() + limits_.trials;
  // A board that is slow to reset still gets enough trials to bisect a full pipeline of sweeps.
  sure_trials_ = trials_.count() + 48;
}

bool Investigation::has_budget() const {
  if (limits_.hurry() || trials_.count() >= budget_trials_) return false;
  if (!trials_.device().gate().can_spare(spent_before_)) return false;
  return trials_.count() < sure_trials_ || trials_.device().clock().now() < budget_ends_;
}

}  // namespace feeler
