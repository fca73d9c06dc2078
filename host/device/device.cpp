#include "host/device/device.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/scoped_value.hpp"
#include "transports/busy_error.hpp"
#include "transports/diagnosis.hpp"

namespace feeler {
namespace {

constexpr std::size_t kept_log = 4096;
constexpr Duration least_reported_silence = 2s;
constexpr Duration longest_pause_in_contact = 250ms;
/// Half of what a shim runs in one poll, unless it is told otherwise.
constexpr std::size_t first_short_batch = 8;
/// A silent board that cannot be reset may be working through slow inputs. It gets this long for each
/// candidate in flight.
constexpr Duration time_for_slow_input = 250ms;

void add_to(LinkStats& total, const LinkStats& part) {
  total.sent += part.sent;
  total.received += part.received;
  for (const auto& [cause, count] : part.faults) total.faults[cause] += count;
}

}  // namespace

Device::Device(Clock& clock, DeviceConfig config) : clock_(clock), config_(std::move(config)) {
  const auto log = [this](ByteView text) {
    log_ += text;
    if (log_.size() > kept_log) log_.erase(0, log_.size() - kept_log);
  };
  dialect_ = config_.make_dialect({clock_, config_.timeout, log, totals_.link.faults, gate_,
                                   [this](const Setup& setup) { return require_setup(setup); },
                                   [this]() -> Link& { return replace_link(); }});
  if (config_.power_cycle && !config_.reset && !config_.resets_itself) {
    // Triage needs a fresh board for each trial, and this is the only way to one.
    config_.reset = {[this](Link*) { config_.power_cycle(); }, Reset::Effect::breaks_link};
  } else if (config_.power_cycle) {
    recovery_.push_back({"power cycle", config_.power_cycle});
  }
  if (config_.reflash) recovery_.push_back({"reflash", config_.reflash, config_.reflash_rest});
}

void Device::connect() {
  std::exception_ptr failure;
  try {
    return with_recovery([&] { await_contact(); }, nullptr);
  } catch (const LinkError&) {
    failure = std::current_exception();
  }
  if (config_.find_cause) config_.find_cause();
  std::rethrow_exception(failure);
}

void Device::await_contact() {
  const Time end = clock_.now() + std::exchange(config_.return_time, {});
  for (bool is_first = true;; is_first = false) {
    try {
      return make_contact();
    } catch (const BusyError&) {
      throw;
    } catch (const LinkError& error) {
      if (clock_.now() >= end) throw;
      if (is_first) config_.on_absence(error);
    }
    clock_.sleep_for(longest_pause_in_contact);
  }
}

void Device::make_contact() {
  close_link();
  entries_.clear();
  history_ = {};
  open_link();
  auto info = dialect_->open(*link_, clock_.now() + config_.contact_time, nullptr);
  if (!info && config_.reset) {
    // An earlier run may have left the board hung.
    run_reset();
    return reopen(clock_.now() + config_.boot_time, nullptr);
  }
  if (!info) throw diagnosed(dialect_->explain_silence(), *link_);
  adopt(std::move(*info));
}

DeviceStats Device::stats() const {
  DeviceStats stats = totals_;
  if (link_) {
    add_to(stats.link, link_->stats());
    stats.byte_time = link_->byte_time();
  }
  return stats;
}

bool Device::has_room() const {
  if (config_.spacing != 0s && !entries_.empty()) return false;
  // Queries that were refused whole take no room in the dialect.
  const bool waits_for_setup =
      !entries_.empty() && !entries_.back().is_sent && !entries_.back().indexes.empty();
  return !broken_ && !waits_for_setup && dialect_->has_room() && entries_.size() < 2 * info_.in_flight;
}

Outcome Device::screen(const Query& query, std::size_t index) const {
  const std::size_t size = query.input_size(index);
  if (!gate_.allows_everything() && !gate_.allows(query.input(index), query.raw)) return Outcome::refused;
  if (size > info_.max_input) return Outcome::too_long;
  return size < info_.min_input ? Outcome::refused : Outcome::pending;
}

void Device::submit(Answer answer) {
  Entry& entry = entries_.emplace_back(Entry{.answer = std::move(answer)});
  const Query& query = entry.answer.query;
  entry.answer.results.resize(query.candidates.size());
  entry.indexes.reserve(query.candidates.size());
  // A set-up may come from another host, or from an earlier run with another guard.
  const bool may_set_up = gate_.allows_all(query.setup);
  for (std::size_t i = 0; i < query.candidates.size(); ++i) {
    Outcome& outcome = entry.answer.results[i].outcome;
    if (outcome == Outcome::pending) outcome = may_set_up ? screen(query, i) : Outcome::refused;
    if (outcome == Outcome::pending) entry.indexes.push_back(i);
  }
  if (entry.indexes.empty()) return;
  entry.sent = query.subset(entry.indexes);
  if (!info_.cycles) entry.sent.wants.cycles = false;
  if (info_.keeps_setup) entry.sent.from_start = false;
  fresh_ = false;
  try {
    if (!broken_) send_waiting();
  } catch (const LinkError& error) {
    broken_ = error;
  }
}

void Device::send(Entry& entry) {
  entry.is_sent = true;
  if (info_.sweeps) gate_.wait(entry.indexes.size());
  dialect_->send(entry.sent);
}

/// Sends the entries in order, as far as the first whose set-up has to run.
void Device::send_waiting() {
  for (Entry& entry : entries_) {
    if (entry.is_sent || entry.indexes.empty()) continue;
    const bool is_set_up = info_.keeps_setup || (entry.sent.setup == setup_ && !dialect_->setup_has_lapsed());
    if (!is_set_up || entry.sent.from_start || !dialect_->has_room()) return;
    send(entry);
  }
}

SetupResult Device::require_setup(const Setup& setup) {
  if (setup == setup_ && !dialect_->setup_has_lapsed()) return {};
  setup_ = setup;
  return dialect_->run_setup(setup);
}

/// A console goes back to the start by a reset. An ECU's dialect enters each set-up from the default session.
SetupResult Device::start_over(Entry& entry) {
  const Time began = clock_.now();
  // Triage takes the query apart, and must not start over for each part.
  entry.sent.from_start = false;
  if (config_.carries_state && config_.reset) {
    // The reset would hide a late death from the last inputs.
    clock_.sleep_for(config_.settle);
    if (const auto incident = dialect_->probe()) return {.fault = incident->fault};
    bring_up(true, nullptr);
    history_ = {};
  }
  setup_ = entry.sent.setup;
  SetupResult result = dialect_->run_setup(entry.sent.setup);
  entry.answer.restart_time = clock_.now() - began;
  return result;
}

std::optional<Incident> Device::run(Entry& entry, Answer& part) {
  if (!entry.is_sent) {
    const auto [fault, refusal] = entry.sent.from_start ? start_over(entry) : require_setup(entry.sent.setup);
    if (fault) return Incident{*fault};
    if (refusal) {
      std::ranges::fill(part.results, *refusal);
      return std::nullopt;
    }
    send(entry);
  }
  send_waiting();
  return dialect_->receive(part);
}

std::variant<Answer, Interruption> Device::receive() {
  waiting_since_ = clock_.now();
  if (broken_) return recover(note_broken_link());
  Entry& entry = entries_.front();
  last_batch_ = {entry.indexes.size()};
  if (entry.indexes.empty()) {
    // If every query is refused, nothing else lets time pass.
    if (std::ranges::all_of(entries_, [](const Entry& each) { return each.indexes.empty(); }))
      clock_.sleep_for(10us);
  } else {
    Answer part{.query = entry.sent, .results = std::vector<Result>(entry.indexes.size())};
    std::optional<Incident> incident;
    try {
      incident = run(entry, part);
    } catch (const LinkError& error) {
      broken_ = error;
    }
    last_batch_.time = clock_.now() - waiting_since_;
    busy_time_ += last_batch_.time;
    history_.note_accepted(part);
    for (std::size_t i = 0; i < entry.indexes.size(); ++i) {
      entry.answer.results[entry.indexes[i]] = std::move(part.results[i]);
    }
    entry.answer.tokens.insert(entry.answer.tokens.end(), part.tokens.begin(), part.tokens.end());
    if (broken_) return recover(note_broken_link());
    if (incident) return recover(*incident);
    history_.add(std::move(entry.sent));
    last_break_.clear();
  }
  Answer answer = std::move(entry.answer);
  entries_.pop_front();
  return answer;
}

std::optional<Interruption> Device::with_idle_device(const std::function<std::optional<Incident>()>& action) {
  std::optional<Incident> incident;
  waiting_since_ = clock_.now();
  try {
    if (!broken_) incident = action();
  } catch (const LinkError& error) {
    broken_ = error;
  }
  if (broken_) return recover(note_broken_link());
  if (!incident) return std::nullopt;
  return recover(*incident);
}

std::optional<Interruption> Device::settle(Duration wait) {
  return with_idle_device([&] {
    clock_.sleep_for(wait);
    return dialect_->probe();
  });
}

void Device::reset() {
  if (fresh_ || !config_.reset) return;
  bring_up(true, nullptr);
  history_ = {};
  fresh_ = true;
}

std::optional<Interruption> Device::fix_up(Input& input) {
  if (!info_.fix_up) return std::nullopt;
  return with_idle_device([&] { return dialect_->fix_up(input); });
}

void Device::expect_slow(Duration time) {
  habits_.slowest_input = std::max(habits_.slowest_input, time);
  dialect_->set_habits(habits_);
}

void Device::expect_hangs() {
  habits_.hangs = true;
  dialect_->set_habits(habits_);
}

bool Device::shrink_batches() {
  if (habits_.longest_batch == 1U) return false;
  habits_.longest_batch = habits_.longest_batch ? *habits_.longest_batch / 2 : first_short_batch;
  dialect_->set_habits(habits_);
  return true;
}

// A link can break because the device crashed: USB devices and programs vanish. So it counts as a
// reboot until the dialect learns otherwise.
Incident Device::note_broken_link() {
  ++totals_.link.faults["disconnections"];
  last_break_ = (link_ ? diagnosed(*broken_, *link_) : *broken_).what();
  close_link();
  return {};
}

Interruption Device::recover(Incident incident) {
  const bool is_halted = config_.post_mortem && config_.post_mortem(incident);
  Interruption interruption{.incident = incident, .began = waiting_since_, .noticed = clock_.now()};
  for (Entry& entry : std::exchange(entries_, {})) {
    interruption.unfinished.push_back(std::move(entry.answer));
    if (!entry.indexes.empty()) interruption.in_flight.push_back(std::move(entry.sent));
  }
  const Fault::Cause cause = incident.fault.cause;
  if (cause == Fault::Cause::silence && on_silence_) on_silence_(interruption);
  try {
    const ScopedValue allowance(busy_allowance_, time_to_finish(interruption));
    // A console may print a crash and carry on, still in the state that the case had reached.
    const bool may_keep_state = info_.stateful && config_.carries_state && incident.fault.self_reported();
    bring_up(is_halted || may_keep_state || cause == Fault::Cause::silence || cause == Fault::Cause::canary,
             &interruption.incident);
  } catch (const LinkError& error) {
    interruption.lost = error;
  }
  interruption.recovered = clock_.now();
  interruption.log = log_ + interruption.incident.evidence;
  fresh_ = !interruption.incident.link_only;
  interruption.history = fresh_ ? std::exchange(history_, {}) : history_;
  return interruption;
}

void Device::report_silence() const {
  if (!on_silence_ || entries_.empty() || !entries_.front().is_sent ||
      clock_.now() - waiting_since_ < least_reported_silence)
    return;
  Interruption interruption{.incident = {.fault = {.cause = Fault::Cause::silence}}, .log = log_};
  for (const Entry& entry : entries_) {
    interruption.unfinished.push_back(entry.answer);
    if (!entry.indexes.empty()) interruption.in_flight.push_back(entry.sent);
  }
  on_silence_(interruption);
}

Duration Device::time_to_finish(const Interruption& interruption) const {
  if (!info_.sweeps || habits_.hangs || interruption.incident.fault.cause != Fault::Cause::silence) return 0s;
  long candidates = 0;
  for (const Query& query : interruption.in_flight) candidates += static_cast<long>(query.candidates.size());
  return std::min(std::max(candidates - 1, 0L) * time_for_slow_input, config_.longest_busy_time());
}

/// Makes the attempt, and if that fails, cycles the power and reflashes until the device answers.
void Device::with_recovery(const std::function<void()>& attempt, Incident* incident) {
  std::string story;
  try {
    return attempt();
  } catch (const BusyError&) {
    throw;
  } catch (const LinkError& error) {
    if (recovery_.empty()) throw;
    story = error.what();
  }
  for (RecoveryStep& step : recovery_) {
    if (clock_.now() < step.resting_until) continue;
    on_recovery_(step.name);
    step.resting_until = clock_.now() + step.rest;
    close_link();
    std::string outcome;
    try {
      {
        const ScopedValue running(recovery_step_, step.name);
        step.run();
      }
      outcome = fmt::format("a {} did not help", step.name);
      return reopen(clock_.now() + config_.boot_time, incident);
    } catch (const BusyError&) {
      throw;
    } catch (const LinkError& error) {
      story += "; " + (outcome.empty() ? error.what() : outcome);
    }
  }
  throw LinkError(story, "");
}

void Device::bring_up(bool with_reset, Incident* incident) {
  const Time began = clock_.now();
  with_recovery([&] { restart(with_reset, incident); }, incident);
  reset_time_ = clock_.now() - began;
}

void Device::restart(bool with_reset, Incident* incident) {
  for (int resets_left = config_.reset ? 2 : 0;; with_reset = true) {
    try {
      if (with_reset && resets_left-- > 0) run_reset();
      return reopen(clock_.now() + config_.boot_time + busy_allowance_, incident);
    } catch (const BusyError&) {
      throw;
    } catch (const LinkError& error) {
      if (resets_left > 0) continue;
      const char* advice = config_.reset ? "" : " (the board file gives no way to reset it: see [reset])";
      throw LinkError(fmt::format("{} did not come back{}: {}", config_.name, advice, error.what()), "");
    }
  }
}

/// A port or a gateway can go dead until it is opened again, which a link cannot do from within. So one that
/// is open gets only part of the wait. With a reset, that comes between the two attempts instead, since
/// opening some ports restarts the board.
void Device::reopen(Time deadline, Incident* incident) {
  Time until = link_ && !config_.reset ? std::min(deadline, clock_.now() + config_.boot_time / 2) : deadline;
  for (Duration pause = 10ms;; pause = std::min(2 * pause, longest_pause_in_contact)) {
    try {
      open_link();
      auto info = dialect_->open(*link_, std::exchange(until, deadline), incident);
      if (!info) throw diagnosed(dialect_->explain_silence(), *link_);
      adopt(std::move(*info));
      return;
    } catch (const LinkError&) {
      close_link();
      if (clock_.now() >= deadline) throw;
    }
    clock_.sleep_for(pause);
  }
}

void Device::adopt(DeviceInfo info) {
  if (info.fix_up && config_.forbids_fix_up) {
    throw UsageError(
        config_.name + " has a fix_up hook, which changes inputs after the deny-list has seen them",
        "if no denied input can come of that, add trust_fix_up = true under [guard]");
  }
  if (config_.stateful == true && info.sweeps && !info.stateful) {
    throw UsageError(config_.name + " has stateful = true in its board file, but its shim is not stateful",
                     "set `stateful` in the shim's configuration, or give `feeler serve` --stateful");
  }
  info_ = std::move(info);
  info_.stateful = config_.stateful.value_or(info_.stateful || info_.diagnostics);
  if (config_.firmware) info_.identity = *config_.firmware;
  for (RecoveryStep& step : recovery_) step.resting_until = {};
}

void Device::run_reset() {
  dialect_->close();
  ++totals_.resets;
  if (config_.reset.effect == Reset::Effect::uses_link) open_link();
  if (config_.reset.effect == Reset::Effect::breaks_link) close_link();
  const ScopedValue running(is_running_command_, true);
  config_.reset.run(link_.get());
}

/// Whoever opens the link, or uses it anew, knows of no set-up.
void Device::open_link() {
  setup_.clear();
  if (link_) return;
  if (config_.take_lease) {
    const ScopedValue running(is_running_command_, true);
    config_.take_lease();
  }
  link_ = config_.open_link();
}

Link& Device::replace_link() {
  if (link_) add_to(totals_.link, link_->stats());
  link_.reset();
  link_ = config_.open_link();
  return *link_;
}

void Device::close_link() {
  dialect_->close();
  if (link_) add_to(totals_.link, link_->stats());
  link_.reset();
  broken_.reset();
}

}  // namespace feeler
