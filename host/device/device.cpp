#include "host/device/device.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "transports/busy_error.hpp"

namespace feeler {
namespace {

constexpr std::size_t kept_log = 4096;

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
  dialect_ = config_.make_dialect({clock_, config_.timeout, log, totals_.link.faults, config_.spacing});
}

void Device::connect() {
  std::exception_ptr failure;
  try {
    return climbing([&] { make_contact(); }, nullptr);
  } catch (const LinkError&) {
    failure = std::current_exception();
  }
  if (config_.find_cause) config_.find_cause();
  std::rethrow_exception(failure);
}

void Device::make_contact() {
  close_link();
  entries_.clear();
  history_ = {};
  link_ = config_.open_link();
  auto info = dialect_->open(*link_, clock_.now() + config_.contact_time, nullptr);
  if (!info && config_.reset) {
    // An earlier run may have left the board hung.
    run_reset();
    return reopen(clock_.now() + config_.contact_time, nullptr);
  }
  if (!info) throw dialect_->explain_silence();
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
  return !broken_ && dialect_->has_room() && entries_.size() < 2 * info_.in_flight;
}

Outcome Device::screen(const Query& query, std::size_t index) const {
  const std::size_t size = query.input_size(index);
  if (config_.allows && !config_.allows(query.input(index))) return Outcome::refused;
  if (size > info_.max_input) return Outcome::too_long;
  return size < info_.min_input ? Outcome::refused : Outcome::pending;
}

void Device::submit(Answer answer) {
  Entry& entry = entries_.emplace_back(Entry{.answer = std::move(answer)});
  const Query& query = entry.answer.query;
  entry.answer.results.resize(query.candidates.size());
  entry.indexes.reserve(query.candidates.size());
  // A set-up may come from another host, or from an earlier run with another guard.
  const bool may_set_up = !config_.allows || std::ranges::all_of(query.setup, config_.allows);
  for (std::size_t i = 0; i < query.candidates.size(); ++i) {
    Outcome& outcome = entry.answer.results[i].outcome;
    if (outcome == Outcome::pending) outcome = may_set_up ? screen(query, i) : Outcome::refused;
    if (outcome == Outcome::pending) entry.indexes.push_back(i);
  }
  if (entry.indexes.empty()) return;
  entry.sent = query.subset(entry.indexes);
  if (!info_.cycles) entry.sent.wants.cycles = false;
  fresh_ = false;
  if (info_.sweeps) rate_.wait(entry.indexes.size());
  try {
    if (!broken_) dialect_->send(entry.sent);
  } catch (const LinkError& error) {
    broken_ = error;
  }
}

std::variant<Answer, Interruption> Device::receive() {
  waiting_since_ = clock_.now();
  if (broken_) return recover(note_broken_link());
  Entry& entry = entries_.front();
  if (entry.indexes.empty()) {
    clock_.sleep_for(10us);  // if every query is refused, nothing else lets time pass
  } else {
    Answer part{.query = entry.sent, .results = std::vector<Result>(entry.indexes.size())};
    std::optional<Incident> incident;
    try {
      incident = dialect_->receive(part);
    } catch (const LinkError& error) {
      broken_ = error;
    }
    history_.note_accepted(part);
    for (std::size_t i = 0; i < entry.indexes.size(); ++i) {
      entry.answer.results[entry.indexes[i]] = std::move(part.results[i]);
    }
    entry.answer.tokens.insert(entry.answer.tokens.end(), part.tokens.begin(), part.tokens.end());
    if (broken_) return recover(note_broken_link());
    if (incident) return recover(*incident);
    history_.add(std::move(entry.sent));
  }
  Answer answer = std::move(entry.answer);
  entries_.pop_front();
  return answer;
}

std::optional<Interruption> Device::settle(Duration wait) {
  std::optional<Incident> incident;
  waiting_since_ = clock_.now();
  clock_.sleep_for(wait);
  try {
    if (!broken_) incident = dialect_->probe();
  } catch (const LinkError& error) {
    broken_ = error;
  }
  if (broken_) return recover(note_broken_link());
  if (!incident) return std::nullopt;
  return recover(*incident);
}

void Device::reset() {
  if (fresh_ || !config_.reset) return;
  bring_up(true, nullptr);
  history_ = {};
  fresh_ = true;
}

Input Device::fixed(const Input& input) {
  if (!info_.fix_up || broken_) return input;
  try {
    return dialect_->fixed(input);
  } catch (const LinkError& error) {
    broken_ = error;
    return input;
  }
}

// A link can break because the device crashed: USB devices and programs vanish. So it counts as a
// reboot until the dialect learns otherwise.
Incident Device::note_broken_link() {
  ++totals_.link.faults["disconnections"];
  last_break_ = broken_->what();
  close_link();
  return {};
}

Interruption Device::recover(Incident incident) {
  Interruption interruption{.incident = incident, .began = waiting_since_, .noticed = clock_.now()};
  for (Entry& entry : std::exchange(entries_, {})) {
    interruption.unfinished.push_back(std::move(entry.answer));
    if (!entry.indexes.empty()) interruption.in_flight.push_back(std::move(entry.sent));
  }
  const Fault::Cause cause = incident.fault.cause;
  try {
    bring_up(cause == Fault::Cause::silence || cause == Fault::Cause::canary, &interruption.incident);
  } catch (const LinkError& error) {
    interruption.lost = error;
  }
  interruption.log = log_;
  fresh_ = !interruption.incident.link_only;
  interruption.history = fresh_ ? std::exchange(history_, {}) : history_;
  return interruption;
}

/// Makes the attempt, and if that fails, takes the steps of the ladder until the device answers.
void Device::climbing(const std::function<void()>& attempt, Incident* incident) {
  std::string story;
  try {
    return attempt();
  } catch (const BusyError&) {
    throw;
  } catch (const LinkError& error) {
    if (config_.ladder.empty()) throw;
    story = error.what();
  }
  for (const RecoveryStep& step : config_.ladder) {
    if (clock_.now() < resting_until_[step.name]) continue;
    resting_until_[step.name] = clock_.now() + step.rest;
    close_link();
    std::string outcome;
    try {
      step.run();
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
  climbing([&] { restart(with_reset, incident); }, incident);
}

void Device::restart(bool with_reset, Incident* incident) {
  for (int resets_left = config_.reset ? 2 : 0;; with_reset = true) {
    try {
      if (with_reset && resets_left-- > 0) run_reset();
      return reopen(clock_.now() + config_.boot_time, incident);
    } catch (const BusyError&) {
      throw;
    } catch (const LinkError& error) {
      if (resets_left > 0) continue;
      const char* advice = config_.reset ? "" : " (the board file gives no way to reset it: see [reset])";
      throw LinkError(fmt::format("{} did not come back{}: {}", config_.name, advice, error.what()), "");
    }
  }
}

void Device::reopen(Time deadline, Incident* incident) {
  for (Duration pause = 10ms;; pause = std::min<Duration>(2 * pause, 250ms)) {
    try {
      if (!link_) link_ = config_.open_link();
      auto info = dialect_->open(*link_, deadline, incident);
      if (!info) throw dialect_->explain_silence();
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
  info_ = std::move(info);
  if (config_.firmware) info_.identity = *config_.firmware;
  resting_until_.clear();
}

void Device::run_reset() {
  dialect_->close();
  ++totals_.resets;
  const LinkStats before = link_ ? link_->stats() : LinkStats{};
  config_.reset(link_);
  if (!link_) add_to(totals_.link, before);
}

void Device::close_link() {
  dialect_->close();
  if (link_) add_to(totals_.link, link_->stats());
  link_.reset();
  broken_.reset();
}

}  // namespace feeler
