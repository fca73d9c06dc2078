#include "host/replay/replayer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace feeler {
namespace {

/// A result waits this long beyond the board's `settle`, unless too many are waiting.
constexpr Duration hold_margin = 1s;
constexpr std::size_t most_held_bytes = 32 << 20;
constexpr Duration stop_check = 100ms;

constexpr const char* reset_remedy = "add a [reset] table to its board file";

std::size_t footprint(const ReplayedEntry& entry) {
  std::size_t bytes = entry.inputs.size() * sizeof(Replayed);
  for (const Replayed& one : entry.inputs) bytes += one.input.size() + one.source.size() + one.board.size();
  return bytes;
}

Blame blame_of(const Finding& finding, const Input& input, bool fixed_up) {
  Blame blame{.fault = finding.fault,
              .signature = finding.signature,
              .reproduced = finding.reproduced,
              .attempts = finding.attempts};
  // A duplicate's finding holds the inputs of the first hit, which say nothing about this one.
  if (!finding.original.empty() && finding.hits == 1 && fixed_up && finding.original.back() != input)
    blame.fixed = finding.original.back();
  if (!finding.original.empty() && finding.original.back() == blame.fixed.value_or(input)) {
    blame.after.assign(finding.original.begin(), finding.original.end() - 1);
  }
  return blame;
}

}  // namespace

Replayer::Replayer(Device& device, KnownFaults& known, ReplayOptions options, ReplayHooks hooks)
    : device_(device),
      clock_(device.clock()),
      options_(options),
      hooks_(std::move(hooks)),
      runner_(device, known,
              {.minimise = false,
               .limits = {.must_stop = [this] { return hooks_.should_stop(); }},
               .on_seen =
                   [this](const Finding* seen) {
                     unexamined_ = seen != nullptr ? std::optional(seen->fault) : std::nullopt;
                   },
               .on_fault = [this](const FaultReport& report) { take_fault(report); }}) {
  const std::string name = printable_name(device.config().name);
  if (options.reset_each && !device.config().reset)
    throw UsageError("--reset needs a way to reset " + name, reset_remedy);
  if (options.fix_up && !device.info().fix_up) {
    throw UsageError(name + " has no fix_up hook",
                     "leave out --fix-up, or set the hook in the shim's config");
  }
  if (options.trace_states && !device.info().sweeps) {
    throw UsageError(name + " cannot sweep, so its states cannot be traced", "use --distil-by results");
  }
  if (options.trace_states) tracer_.emplace(device, !options.fix_up, hooks_.note);
}

void Replayer::run(EntrySource& source) {
  try {
    while (!hooks_.should_stop()) {
      std::optional<Entry> entry;
      try {
        entry = source.next();
      } catch (const UsageError&) {
        come_to_rest();
        throw;
      }
      if (!entry) break;
      play(std::move(*entry));
    }
    come_to_rest();
    if (unexamined_)
      hooks_.on_stray_fault("the replay was stopped before this fault was examined: " +
                            unexamined_->describe());
  } catch (const Error& error) {
    if (error.status() != ExitStatus::link) throw;
    const Replayed* unanswered = find(answered_);
    const std::string place = unanswered != nullptr ? printable_name(unanswered->source) : "";
    release_answered();
    if (place.empty()) throw;
    throw LinkError(fmt::format("the replay stopped at {}: {}", place, error.what()), "");
  }
}

void Replayer::play(Entry entry) {
  const bool keeps_setup = device_.info().keeps_setup;
  if (options_.reset_each || (entry.is_sequence() && !keeps_setup)) reset_for(entry);
  if (options_.keep_timing && entry.time) wait_for_turn(*entry.time);
  if (hooks_.should_stop()) return;

  Held& held = held_.emplace_back(Held{.first_id = next_id_});
  for (std::size_t i = 0; i < entry.content.inputs.size(); ++i) {
    held.entry.inputs.push_back(
        {.source = entry.source_of(i), .board = device_.config().name, .input = entry.content.inputs[i]});
  }
  held_bytes_ += footprint(held.entry);
  Setup earlier;
  for (Input& input : entry.content.inputs) {
    Query query = Query::single(std::move(input), {.offset = true, .detail = true});
    query.id = next_id_++;
    query.raw = !options_.fix_up;
    query.setup = earlier;
    while (!runner_.has_room()) receive();
    runner_.submit(query);
    if (!keeps_setup || query.id + 1 == held_.back().end_id()) continue;
    // The device starts afresh for each query. It is to get the earlier inputs that ran, since any crash.
    while (runner_.outstanding() > 0) receive();
    const Outcome outcome = find(query.id)->result.outcome;
    if (is_verdict(outcome)) earlier.push_back(query.prefix);
    if (is_fault(outcome)) earlier.clear();
  }
  if (tracer_) {
    while (runner_.outstanding() > 0) receive();
    runner_.settle();
    held_.back().entry.states = tracer_->trace(held_.back().entry.inputs);
    release(never);
  }
}

void Replayer::reset_for(const Entry& entry) {
  come_to_rest();
  if (!device_.config().reset && !device_.is_fresh() && !std::exchange(warned_of_reset_, true)) {
    hooks_.note(fmt::format("{}: the board cannot be reset, so sequences run on it as it is; {}",
                            printable_name(entry.source), reset_remedy));
  }
  device_.reset();
}

/// Keeps the gaps, and not the absolute times: after a delay the requests do not bunch up.
void Replayer::wait_for_turn(Duration log_time) {
  const bool follows = last_turn_ && log_time >= last_turn_->first;
  const Duration gap =
      follows ? std::min<Duration>(log_time - last_turn_->first, never - last_turn_->second - 1s) : 0s;
  const Time due = follows ? std::max(last_turn_->second + gap, clock_.now()) : clock_.now();
  last_turn_ = {log_time, due};
  while (runner_.outstanding() > 0 && clock_.now() < due) receive();
  if (due - clock_.now() > device_.config().settle + hold_margin) come_to_rest();
  while (clock_.now() < due && !hooks_.should_stop())
    clock_.sleep_for(std::min(due - clock_.now(), stop_check));
}

void Replayer::receive() {
  Answer answer = runner_.receive();
  Replayed& replayed = *find(answer.query.id);
  replayed.result = std::move(answer.results.at(0));
  if (replayed.result.outcome == Outcome::too_long) replayed.max_input = device_.info().max_input;
  answered_ = answer.query.id + 1;
  Held& held = *std::ranges::upper_bound(held_, answer.query.id, {}, &Held::end_id);
  if (answered_ == held.end_id()) held.answered_at = clock_.now();
  if (std::exchange(unexplained_, runner_.unexplained()) != runner_.unexplained()) {
    hooks_.note(printable_name(replayed.source) +
                ": near here the board restarted or fell silent, and no input made it do so again");
  }
  // Only an answer from the device shows that it is still alive.
  const bool alive = is_verdict(replayed.result.outcome);
  if (!tracer_) release(alive ? clock_.now() - device_.config().settle - hold_margin : Time::min());
}

void Replayer::come_to_rest() {
  while (runner_.outstanding() > 0) receive();
  if (!held_.empty() && !unexamined_) runner_.settle();
  release(never);
}

void Replayer::release(Time answered_by) {
  while (!held_.empty() && held_.front().answered_at &&
         (*held_.front().answered_at <= answered_by || held_bytes_ > most_held_bytes)) {
    ReplayedEntry entry = std::move(held_.front().entry);
    held_.pop_front();
    held_bytes_ -= footprint(entry);
    hand_over(std::move(entry));
  }
}

/// An input has no result if the board was lost, or the replay was stopped, before its turn.
void Replayer::hand_over(ReplayedEntry entry) {
  const auto is_pending = [](const Replayed& one) { return one.result.outcome == Outcome::pending; };
  if (std::erase_if(entry.inputs, is_pending) == 0 || !entry.inputs.empty())
    hooks_.on_entry(std::move(entry));
}

/// After the board was lost. An input may have been blamed and not yet answered.
void Replayer::release_answered() {
  for (Held& held : std::exchange(held_, {})) hand_over(std::move(held.entry));
}

void Replayer::take_fault(const FaultReport& report) {
  const Finding& finding = report.finding;
  if (!report.culprit) {
    // Silence or a reboot that does not repeat may be the link's doing.
    if (!finding.fault.self_reported()) return;
    const Replayed* near = find(std::min(answered_, next_id_ - 1));
    return hooks_.on_stray_fault(fmt::format(
        "the board reported a fault{}, and no input made it do so again: {}",
        near != nullptr ? " near " + printable_name(near->source) : "", finding.fault.describe()));
  }
  const Blame blame = blame_of(finding, report.culprit->input, options_.fix_up);
  if (Replayed* culprit = find(report.culprit->query_id)) {
    culprit->result = {.outcome = finding.fault.outcome()};
    culprit->blame = blame;
  } else {
    hooks_.on_stray_fault(
        fmt::format("input {}, {}, was shown with its verdict, but brings the board down later: {}",
                    report.culprit->query_id + 1, quote(report.culprit->input), blame.describe()));
  }
  // The next input must not meet the state that triage left.
  device_.reset();
}

Replayed* Replayer::find(std::uint64_t id) {
  const auto held = std::ranges::upper_bound(held_, id, {}, &Held::end_id);
  return held == held_.end() || id < held->first_id ? nullptr : &held->entry.inputs[id - held->first_id];
}

}  // namespace feeler
