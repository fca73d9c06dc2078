#include "host/triage/investigation.hpp"

#include <map>
#include <numeric>
#include <utility>

#include "host/core/carry.hpp"
#include "host/triage/minimiser.hpp"
#include "host/triage/setup_shrink.hpp"
#include "host/triage/shrink.hpp"
#include "host/triage/signature.hpp"

namespace feeler {
namespace {

/// A fault that comes one time in five is missed by this many runs less than once in 5,000.
constexpr unsigned runs_for_intermittent = 40;
/// Confirming ends after this many attempts, unless the fault is known to come now and then.
constexpr unsigned most_attempts = 10;
/// Outside trouble strikes this often in the trials, and never in a rest of twice their time, once in 6,000.
constexpr unsigned most_reproductions = 8;
constexpr std::size_t longest_leak = 100'000;
/// A leak is looked for only in a board that has run this many inputs since its boot.
constexpr std::size_t least_history_for_leak = 64;
/// A board that is slow to reset still gets enough trials to bisect a full pipeline of sweeps.
constexpr std::size_t least_trials = 48;
/// Hangs of up to this many inputs are confirmed one input at a time.
constexpr std::size_t most_unpipelined = 256;
/// A batch is blamed once it has failed this often, and its inputs have passed one at a time in every round.
/// One that is only just too long for the watchdog fails in some rounds only.
constexpr unsigned failures_to_blame_batch = 3, most_rounds_for_batch = 8;
/// No watchdog waits for more inputs than this, and running them one at a time would take minutes.
constexpr std::size_t longest_blamed_batch = 4096;

Steps repeated(const Query& step, std::size_t count) {
  Steps steps = steps_of(Case::of_sequence(Sequence(count, step.input(0)), step.setup), step.raw);
  for (Query& each : steps) each.id = step.id;
  return steps;
}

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

/// The parts of the declared framing that this input gets right. A wrong length may be what the fault needs.
Framing framing_kept_by(const Input& input, Framing declared) {
  if (!declared.unwrap(input)) declared.checksum.reset();
  if (declared.wrap(declared.unwrap(input).value_or(input)) != input) declared.length.reset();
  return declared;
}

}  // namespace

bool may_come_from_batch(const Fault& fault, const DeviceInfo& device) {
  return device.sweeps && may_be_hang(fault);
}

std::uint64_t executions_before(const Interruption& interruption) {
  std::uint64_t count = interruption.history.executions();
  for (const Query& query : interruption.in_flight) count += query.candidates.size();
  return count;
}

std::optional<Query> suspect_of(const Interruption& interruption) {
  const auto& in_flight = interruption.in_flight;
  if (const auto& place = interruption.incident.place)
    return in_flight.at(place->query).subset({place->candidate});
  if (in_flight.size() == 1 && in_flight[0].candidates.size() == 1) return in_flight[0];
  return std::nullopt;
}

Investigation::Investigation(Device& device, const Incident& incident, TriageLimits limits)
    : trials_(device, limits),
      limits_(std::move(limits)),
      incident_(incident),
      settle_(device.config().settle) {
  finding_.fault = incident.fault;
  finding_.board = device.config().name;
  finding_.firmware = device.info().identity;
}

std::optional<TrialFailure> Investigation::run_trial(const Steps& steps, Reset reset) {
  if (repeats_ == 1)
    return reset == Reset::always ? trials_.run_fresh(steps, settle_) : trials_.run_lazily(steps, settle_);
  std::optional<TrialFailure> failure;
  for (unsigned left = repeats_; left > 0 && !failure; --left)
    failure = trials_.run(steps, left == 1 ? std::optional(settle_) : std::nullopt);
  return failure;
}

bool Investigation::reproduces(const Steps& steps, Reset reset) {
  auto failure = run_trial(steps, reset);
  if (!failure || !counts(*failure)) return false;
  const Fault& seen = failure->incident.fault;
  // Trouble from outside strikes at any point of a long run. A real fault comes where it came before.
  if (!seen.self_reported() && (failure->sent < steps.size() || last_->incident.fault.self_reported()))
    return false;
  // Until the cause is known any other fault will do, since a damaged device can fail in many ways.
  if (located_ && !resembles(finding_.fault, finding_.original, seen, inputs_of(steps))) {
    other_reports_ += seen.self_reported();
    return false;
  }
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
  start_budget(least_trials);
  const auto holds = [&](const Steps& fewer) { return reproduces(fewer, Reset::always); };
  shrink(steps, 1, holds, [&] { return has_budget(); });
  blames_batch_ = needs_batch(steps);
  if (blames_batch_) return Evidence::not_the_inputs;
  narrow_candidates(steps);
  const Sequence inputs = inputs_of(steps);
  if (inputs.size() >= least_history_for_leak && !is_repetition(inputs)) {
    // Many inputs that are all needed most likely each take a little of something.
    auto seen = last_;
    const Query last = steps.back().subset({steps.back().candidates.size() - 1});
    const Evidence evidence = try_as_leak(last, std::min(2 * inputs.size(), longest_leak));
    if (evidence != Evidence::none) return evidence;
    last_ = std::move(seen);
    // What cannot be narrowed comes by chance, and confirming it would take hours.
    if (inputs.size() > most_unpipelined && !last_->incident.fault.self_reported())
      return Evidence::not_the_inputs;
  }
  settle_on(steps);
  return Evidence::cause;
}

/// Repeats the input with no reset in between, which is quick. A fault that then always takes the same
/// number of runs comes from their sum, and one that does not comes by chance.
Investigation::Evidence Investigation::try_as_intermittent(const Query& step) {
  const Steps burst(runs_for_intermittent, step);
  const auto runs_until_fault = [&] {
    trials_.device().reset();
    trials_.set_one_at_a_time(true);
    last_ = trials_.run(burst, settle_);
    trials_.set_one_at_a_time(false);
    return last_ && counts(*last_) ? last_->sent : 0;
  };
  const std::size_t first = runs_until_fault();
  if (first == 0) return Evidence::none;
  for (unsigned attempt = 0; attempt < usual_attempts; ++attempt) {
    const std::size_t next = runs_until_fault();
    if (next == 0) return Evidence::none;
    if (next == first) continue;
    if (!last_->incident.fault.self_reported() && fails_by_itself(4 * last_->after + settle_))
      return Evidence::not_the_inputs;
    repeats_ = runs_for_intermittent / 2;
    settle_on({step});
    return Evidence::cause;
  }
  return try_as_cause(Steps(first, step));
}

/// A leak ends at whichever input next needs what has run out, and that input most likely leaks too.
Investigation::Evidence Investigation::try_as_leak(const Query& step, std::size_t most) {
  last_ = trials_.run_fresh(repeated(step, most), settle_);
  if (!last_ || !counts(*last_)) return Evidence::none;
  const Fault& seen = last_->incident.fault;
  if (seen.cause != incident_.fault.cause && (seen.self_reported() || incident_.fault.self_reported()))
    return Evidence::none;
  const Steps steps = repeated(step, last_->ran);
  // A slow input that is repeated makes a batch that the search would never send.
  if (needs_batch(steps)) return Evidence::none;
  if (!is_repetition(inputs_of(steps))) return try_as_cause(steps);
  if (!last_->incident.fault.self_reported()) {
    if (!reproduces(steps, Reset::always)) return Evidence::none;
    if (fails_by_itself(last_->after + settle_)) return Evidence::not_the_inputs;
  }
  settle_on(steps);
  return Evidence::cause;
}

bool Investigation::adopt(const Steps& steps) {
  const bool is_one_input = steps.size() == 1 && steps[0].candidates.size() == 1;
  Evidence evidence = Evidence::none;
  for (unsigned attempt = 0; attempt < usual_attempts && evidence == Evidence::none; ++attempt) {
    evidence = try_as_cause(steps);
  }
  if (evidence == Evidence::none && is_one_input) evidence = try_as_intermittent(steps[0]);
  return evidence == Evidence::cause;
}

/// Whether these steps, which have just failed, do no harm when their inputs run one at a time.
bool Investigation::needs_batch(const Steps& steps) {
  if (!may_come_from_batch(last_->incident.fault, trials_.device().info())) return false;
  Steps singles;
  for (const Query& step : steps) {
    for (std::size_t i = 0; i < step.candidates.size(); ++i) singles.push_back(step.subset({i}));
    if (singles.size() > longest_blamed_batch) return false;
  }
  unsigned failures = 0;
  for (unsigned round = 0; round < most_rounds_for_batch; ++round) {
    trials_.set_one_at_a_time(true);
    const bool fails_singly = singles.size() == 1 || trials_.run_fresh(singles, settle_);
    trials_.set_one_at_a_time(false);
    if (fails_singly) return false;
    if (reproduces(steps, Reset::always) && ++failures == failures_to_blame_batch) return true;
  }
  return false;
}

bool Investigation::search_history(const Interruption& interruption, bool may_be_leak) {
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
  const std::uint64_t since_boot = executions_before(interruption);
  Evidence evidence = Evidence::none;
  for (std::size_t i = 0; i < histories.size() && evidence == Evidence::none && !limits_.hurry(); ++i) {
    evidence = try_as_cause(std::move(histories[i]));
    // Older steps got through when they first ran, the slow ones alone.
    blames_batch_ = blames_batch_ && i == 0;
    if (evidence != Evidence::none || i != 0 || !may_be_leak || since_boot < least_history_for_leak) continue;
    // With no record of what was running, an accepted input is the likeliest to have taken something.
    const auto& accepted = interruption.history.accepted();
    const Query step =
        suspect_of(interruption).value_or(accepted.empty() ? recent.back().subset({0}) : accepted.back());
    evidence = try_as_leak(step, std::min<std::uint64_t>(2 * since_boot, longest_leak));
  }
  return evidence == Evidence::cause;
}

void Investigation::narrow_candidates(Steps& steps) {
  for (std::size_t i = steps.size(); i-- > 0;) {
    std::vector<std::size_t> kept(steps[i].candidates.size());
    std::iota(kept.begin(), kept.end(), 0);
    const auto holds = [&](const std::vector<std::size_t>& fewer) {
      Steps trial = steps;
      trial[i] = steps[i].subset(fewer);
      return reproduces(trial, Reset::always);
    };
    shrink(kept, 1, holds, [&] { return has_budget(); });
    steps[i] = steps[i].subset(kept);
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
  // The bytes that the target got can be replayed on any build. If the fix_up hook itself is what fails,
  // there are none.
  std::map<Input, std::optional<Input>> fixed;
  for (const Query& step : steps) {
    for (const Input& input : step.raw ? Sequence() : inputs_of({step})) {
      if (!fixed.contains(input)) finding_.needs_fix_up |= !(fixed[input] = trials_.fixed(input));
    }
  }
  Sequence& inputs = finding_.reproducer.inputs;
  const Setup* setup = &finding_.reproducer.setup;
  for (const Query& step : steps) {
    if (step.setup != *setup) inputs.insert(inputs.end(), step.setup.begin(), step.setup.end());
    setup = &step.setup;
    for (const Input& input : inputs_of({step}))
      inputs.push_back(step.raw || finding_.needs_fix_up ? input : fixed.at(input).value_or(input));
  }
  if (trials_.device().info().keeps_setup && !steps.back().raw && !finding_.needs_fix_up) {
    for (Input& step : finding_.reproducer.setup) step = trials_.fixed(step).value_or(step);
  }
  finding_.original = inputs;
  original_setup_ = finding_.reproducer.setup;
  finding_.signature = signature_of(finding_.fault, finding_.reproducer.inputs);
  // Most trials pass, and need not wait for a late death if this fault is not one.
  if (prompt_ && finding_.reproducer.inputs.size() == 1) settle_ = 0s;
}

void Investigation::minimise_sequence() {
  const Device& device = trials_.device();
  // An ECU's unlocks, transfers and other steps that only the user may give stay as they are.
  const bool is_ecu = device.info().diagnostics.has_value();
  const auto is_given = [&](const Input& step) {
    return is_ecu && (!device.gate().allows(step) || is_key(step) || is_transfer_step(step));
  };
  Setup given = finding_.reproducer.setup;
  while (!given.empty() && !is_given(given.back())) given.pop_back();
  Sequence messages = finding_.reproducer.messages();
  messages.erase(messages.begin(), messages.begin() + std::ssize(given));
  const auto as_case = [&](const Sequence& all) {
    return Case::of_sequence(all, given).ending_at(all.size() - 1);
  };
  const auto holds = [&](Sequence& trial) {
    for (Input& message : trial) {
      if (std::ranges::find(messages, message) == messages.end())
        message = trials_.fixed(message).value_or(message);
    }
    Query query = steps_of(as_case(trial))[0];
    query.from_start = true;
    return reproduces({query}, Reset::lazily);
  };
  const CaseTest test{holds, [&] { return has_budget(); }};
  shrink_steps(messages, test);
  start_budget(least_trials);
  if (!is_ecu) shrink_bytes(messages, test);
  finding_.reproducer = as_case(messages);
  start_budget(least_trials);
}

void Investigation::minimise() {
  if (finding_.is_leak()) return minimise_leak();
  start_budget(least_trials);
  auto& [setup, inputs] = finding_.reproducer;
  const bool raw = !finding_.needs_fix_up,
             is_stateful = trials_.device().info().stateful || trials_.device().info().keeps_setup;
  const DeviceConfig& config = trials_.device().config();
  // Where nothing comes between two inputs, they too are steps of one sequence.
  if (is_stateful && raw && !setup.empty() && (inputs.size() == 1 || config.carries_state))
    minimise_sequence();
  const Reset reset = inputs.size() == 1 ? Reset::lazily : Reset::always;
  if (!setup.empty() && repeats_ == 1 && reproduces(steps_of(Case::of_sequence(inputs), raw), Reset::always))
    setup.clear();

  for (std::size_t i = inputs.size(); i-- > 0 && has_budget();) {
    if (is_stateful && has_carry(inputs[i])) continue;
    const Framing framing = config.framing ? framing_kept_by(inputs[i], *config.framing) : Framing();
    if (!framing.empty()) minimise_input(i, reset, framing);
    // The fault may come before the device looks at the framing.
    minimise_input(i, reset, {});
  }
}

/// Works on the input's body, and gives each trial a right length and checksum.
void Investigation::minimise_input(std::size_t index, Reset reset, const Framing& framing) {
  const bool raw = !finding_.needs_fix_up;
  Input& input = finding_.reproducer.inputs[index];
  const auto try_instead = [&](const Input& body) -> std::optional<Input> {
    // A device that sets checksums itself sets them again in each smaller input.
    auto fixed = raw ? trials_.fixed(framing.wrap(body)) : framing.wrap(body);
    if (!fixed || *fixed == input || fixed->size() > input.size()) return std::nullopt;
    Case trial = finding_.reproducer;
    trial.inputs[index] = *fixed;
    return reproduces(steps_of(trial, raw), reset) ? fixed : std::nullopt;
  };
  Input smallest = framing.unwrap(input).value_or(input);
  // With no address to go by, another first byte is another fault if it needs fewer of the bytes after it.
  const auto is_another_fault = [&](const Input& body) {
    return !has_stable_address(finding_.fault, finding_.reproducer.inputs) && body.size() > 1 &&
           body.size() == smallest.size() && body[0] != smallest[0] &&
           try_instead(body.substr(0, body.size() - 1));
  };
  const auto holds = [&](const Input& body) {
    const auto fixed = try_instead(body);
    if (!fixed || is_another_fault(body)) return false;
    input = *fixed;
    return true;
  };
  const Minimiser minimiser{holds, [this] { return has_budget(); }};
  minimiser.shorten(smallest);
  minimiser.simplify(smallest);
  if (!has_stable_address(finding_.fault, finding_.reproducer.inputs)) minimiser.normalise(smallest);
}

/// Each trial takes as long as the leak does, so the input is only shortened.
void Investigation::minimise_leak() {
  start_budget(0);
  Case& leak = finding_.reproducer;
  const auto holds = [&](const Input& smaller) {
    const auto fixed = trials_.fixed(smaller);
    if (!fixed) return false;
    Case trial = Case::of_sequence(Sequence(leak.inputs.size(), *fixed), leak.setup);
    if (!reproduces(steps_of(trial), Reset::always)) return false;
    leak = std::move(trial);
    return true;
  };
  Input smallest = leak.input();
  Minimiser{holds, [this] { return has_budget(); }}.shorten(smallest);
}

void Investigation::confirm() {
  settle_ = trials_.device().config().settle;
  count_reproductions();
  if (!finding_.confirmed && finding_.reproducer != Case::of_sequence(finding_.original, original_setup_)) {
    finding_.reproducer = Case::of_sequence(finding_.original, original_setup_);
    count_reproductions();
  }
  Fault known_by = finding_.fault;
  // Damaged memory need not fail in the same way twice. The address then says nothing about which fault it
  // is.
  if (!finding_.confirmed && known_by.self_reported() && other_reports_ == finding_.attempts &&
      !trials_.run_fresh({}, last_->after + settle_)) {
    finding_.confirmed = true;
    finding_.reproduced = finding_.attempts;
    known_by.pc.reset();
  }
  finding_.signature = signature_of(known_by, finding_.reproducer.inputs);
}

// A fault that the device itself reports cannot come from the link, so one repeat proves it.
// Silence or a reboot can come from outside, and must repeat three times. Each attempt that misses gives
// such trouble another chance, so then it must repeat more often.
void Investigation::count_reproductions() {
  const unsigned fewest = finding_.fault.self_reported() ? 1 : 3;
  const auto needed = [&] {
    const unsigned misses = finding_.attempts - finding_.reproduced;
    return fewest == 1 ? fewest : std::min(fewest + misses / 2, most_reproductions);
  };
  const Steps steps = steps_of(finding_);
  finding_.reproduced = finding_.attempts = other_reports_ = 0;
  // A watchdog that only a batch of slow inputs trips is no bug of the device's.
  trials_.set_one_at_a_time(!has_stable_address(finding_.fault, {}) && steps.size() <= most_unpipelined &&
                            !finding_.is_leak() && finding_.fault.cause != Fault::Cause::canary);
  const unsigned repeats = std::exchange(repeats_, 1);
  const auto limit = [&] {
    if (finding_.is_leak()) return usual_attempts;
    return repeats > 1 || finding_.reproduced > 0 ? runs_for_intermittent * fewest : most_attempts;
  };
  const unsigned least = finding_.is_leak() && limits_.hurry() ? fewest : usual_attempts;
  while (finding_.attempts < least || (finding_.reproduced < needed() && finding_.attempts < limit())) {
    ++finding_.attempts;
    if (!reproduces(steps, Reset::always)) continue;
    ++finding_.reproduced;
    finding_.fault = last_->incident.fault;
    finding_.log = last_->log;
  }
  repeats_ = repeats;
  finding_.confirmed = finding_.reproduced >= needed();
  // A line that is down for good reasons of its own is silent after any input, and after none.
  if (!finding_.confirmed || finding_.fault.self_reported()) return;
  // Outside reboots "reproduce" on any long sequence, so one is held against a longer rest.
  const bool is_long = finding_.reproducer.inputs.size() > 2 || finding_.reproduced < finding_.attempts;
  const Duration exposure = (last_->after + settle_) * finding_.attempts;
  finding_.confirmed = !fails_by_itself(settle_ + (is_long ? 2 * exposure : 0s));
}

void Investigation::start_budget(std::size_t sure_trials) {
  budget_ends_ = trials_.device().clock().now() + limits_.time;
  spent_before_ = trials_.device().gate().spent();
  budget_trials_ = trials_.count() + limits_.trials * repeats_;
  sure_trials_ = trials_.count() + sure_trials;
}

bool Investigation::has_budget() const {
  if (limits_.hurry() || trials_.count() >= budget_trials_) return false;
  if (!trials_.device().gate().can_spare(spent_before_)) return false;
  return trials_.count() < sure_trials_ || trials_.device().clock().now() < budget_ends_;
}

}  // namespace feeler
