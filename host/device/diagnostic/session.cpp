#include "host/device/diagnostic/session.hpp"

#include <fmt/core.h>

#include <utility>

#include "host/device/diagnostic/replies.hpp"

namespace feeler {
namespace {

constexpr ByteView read_active_session = "\x22\xf1\x86";
constexpr int most_tries = 6;
/// Fewer unanswered probes in a row are taken for lost frames: on a sound link, and on one that loses some.
constexpr int outage_on_sound_link = 3, outage_on_lossy_link = 6;
/// No ECU's session times out sooner.
constexpr Duration shortest_session_timeout = 100ms;

}  // namespace

Bytes Session::default_request() const {
  return config_.protocol() == Protocol::uds ? "\x10\x01" : "\x10\x81";
}

bool Session::make_contact(Time deadline) {
  entered_ = false;
  witness_ = nullptr;
  current_.reset();
  boot_mark_.reset();
  loses_frames_ = false;
  changes_.clear();
  while (!(knows_ecu_ ? ping() : choose_probe())) {
    if (clock_.now() >= deadline) return false;
  }
  if (!knows_ecu_) find_witnesses();
  knows_ecu_ = true;
  link_restarts_ = tester_.channel().stats().restarts;
  return true;
}

// Any reply shows life, but a positive one cannot be confused with another request's.
bool Session::choose_probe() {
  probe_.clear();
  for (const Bytes& probe : probes_allowed_by(config_.allowed)) {
    const auto reply = tester_.ask(probe);
    if (!reply) continue;
    probe_ = probe;
    probe_reply_ = *reply;
    if (is_positive(reply)) break;
  }
  return !probe_.empty();
}

bool Session::ping() {
  const auto reply =
      tester_.ask(probe_, [&](const Bytes& got) { return got == probe_reply_ || is_positive(got); });
  if (reply) probe_reply_ = *reply;
  return reply.has_value();
}

/// Sends a set-up request until it is accepted, or surely not.
std::optional<Bytes> Session::insist(const Bytes& request) {
  std::optional<Bytes> refusal;
  for (int tries = 0; tries < most_tries; ++tries) {
    auto reply = tester_.ask(audible(config_.protocol(), request));
    if (!reply) continue;
    // A key that was wrong once is not tried again.
    if (is_positive(reply) || reply == refusal || warns_of_lockout(*reply)) return reply;
    refusal = reply;
  }
  return refusal;
}

/// The reply that comes twice in a row.
std::optional<Bytes> Session::ask_until_sure(const Bytes& request) {
  std::optional<Bytes> last;
  for (int tries = 0, silences = 0; tries < most_tries && silences < 3; ++tries) {
    auto reply = tester_.ask(request);
    if (reply && reply == last) return reply;
    silences = reply ? 0 : silences + 1;
    if (reply) last = reply;
  }
  return std::nullopt;
}

void Session::find_witnesses() {
  if (!config_.allowed.allows(default_request())) return;
  leave_session();
  current_ = default_request();
  const auto consider = [&](const Bytes& request, bool (*is_telling)(const Bytes&)) {
    const auto reply = config_.allowed.allows(request) ? ask_until_sure(request) : std::nullopt;
    if (reply && is_telling(*reply)) witnesses_.push_back({request, *reply});
  };
  if (config_.session_check) consider(*config_.session_check, [](const Bytes&) { return true; });
  if (witnesses_.empty() && config_.protocol() == Protocol::uds) {
    consider(Bytes(read_active_session), [](const Bytes& reply) { return is_positive(reply); });
  }
  if (!witnesses_.empty()) return;
  for (const Service& service : services_of(config_.protocol())) {
    if (!service.read_only || service.id < sid::session_control || service.id == sid::tester_present)
      continue;
    consider(one_byte(service.id),
             [](const Bytes& reply) { return is_session_code(code_of(reply).value_or(0)); });
  }
}

void Session::choose_witness() {
  witness_ = nullptr;
  if (!current_ || current_ == default_request()) return;
  for (const Witness& witness : witnesses_) {
    if (known_witnesses_.contains(*current_)) break;
    const auto reply = ask_until_sure(witness.request);
    if (reply && reply != witness.default_reply) known_witnesses_[*current_] = {&witness, *reply};
  }
  const auto known = known_witnesses_.find(*current_);
  if (known != known_witnesses_.end()) std::tie(witness_, usual_reply_) = known->second;
}

bool Session::has_lapsed() const {
  return !entered_ ||
         (current_ != default_request() && tester_.idle_time() >= config_.session_timeout * 4 / 5);
}

std::optional<Bytes> Session::enter(const Setup& setup) {
  if (setup != setup_) changes_.clear();
  setup_ = setup;
  if (config_.reboot_check && !boot_mark_) {
    boot_mark_ = ask_until_sure(*config_.reboot_check);
    if (boot_mark_ && !is_positive(boot_mark_)) {
      throw UsageError(
          fmt::format("the ECU answers the reboot_check request with {}", to_hex(*boot_mark_, " ")),
          "give one that it accepts in every session");
    }
  }
  return send_steps();
}

/// False if an ECU that usually answers this request does not.
bool Session::leave_session() {
  if (!config_.allowed.allows(default_request())) return true;
  bool answered = insist(default_request()).has_value();
  // No witness watches the default session, so a late reply must not pass for this one.
  if (answered && tester_.is_doubtful()) answered = insist(default_request()).has_value();
  answers_default_request_ = answers_default_request_ || answered;
  return answered || !answers_default_request_;
}

std::optional<Bytes> Session::send_steps() {
  entered_ = false;
  witness_ = nullptr;
  if (current_ != default_request() && !leave_session()) return Bytes();
  current_ = default_request();
  tester_.take_longest_pause();

  Sequence steps = config_.setup;
  steps.insert(steps.end(), setup_.begin(), setup_.end());
  steps.insert(steps.end(), changes_.begin(), changes_.end());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto reply = insist(steps[i]);
    if (is_positive(reply)) {
      if (byte_at(steps[i], 0) == sid::session_control) current_ = audible(config_.protocol(), steps[i]);
      continue;
    }
    current_.reset();
    changes_.clear();
    if (!reply || i >= config_.setup.size()) return reply.value_or("");
    throw UsageError(fmt::format("the ECU answers the set-up request {} with {} ({})", to_hex(steps[i], " "),
                                 to_hex(*reply, " "), name_of_code(*code_of(*reply))),
                     "correct \"setup\" in the board file");
  }
  choose_witness();
  entered_ = true;
  return std::nullopt;
}

void Session::note_change(const Bytes& request, bool keep) {
  current_ = audible(config_.protocol(), request);
  witness_ = nullptr;
  entered_ = keep;
  if (!keep) return;
  // A session may be open only from another, so the way there is kept too, without its loops.
  changes_.erase(std::ranges::find(changes_, *current_), changes_.end());
  changes_.push_back(*current_);
  tester_.take_longest_pause();
  choose_witness();
}

void Session::drop_changes() {
  if (!changes_.empty()) entered_ = false;
  changes_.clear();
}

bool Session::note_reset() {
  // An ECU replies first, and resets a moment later.
  clock_.sleep_for(tester_.timeout());
  return make_contact(clock_.now() + 4 * config_.recovery_time);
}

/// Asks the witness once. Nothing if there is no reply.
std::optional<bool> Session::is_in_default_session() {
  const auto reply = tester_.ask(witness_->request, [&](const Bytes& got) {
    return got == usual_reply_ || got == witness_->default_reply || is_positive(got);
  });
  if (!reply) return std::nullopt;
  return reply == witness_->default_reply;
}

/// One reply could be left over from an earlier session.
bool Session::has_lost_session() { return ask_until_sure(witness_->request) == witness_->default_reply; }

/// The control experiment: does the same pause lose the session with no input at all?
bool Session::lapses_after(Duration pause) {
  if (pause >= config_.session_timeout * 4 / 5) return true;
  if (pause < shortest_session_timeout || send_steps() || witness_ == nullptr) return false;
  clock_.sleep_for(pause);
  if (!has_lost_session()) return false;
  keep_alive_interval_ = std::min(keep_alive_interval_, pause / 2);
  return true;
}

Health Session::check(bool excused) {
  const int misses_of_an_outage = loses_frames_ ? outage_on_lossy_link : outage_on_sound_link;
  int misses = 0;
  std::optional<bool> in_default;
  const Time deadline = clock_.now() + config_.recovery_time;
  for (;; ++misses) {
    if (misses > misses_of_an_outage && clock_.now() >= deadline) return Health::dead;
    // A witness with a positive reply does the work of the probe too.
    const bool needs_ping = witness_ == nullptr || !is_positive(usual_reply_) || misses > 0;
    if (needs_ping && !ping()) continue;
    if (witness_ != nullptr) in_default = is_in_default_session();
    if (witness_ == nullptr || in_default || misses > misses_of_an_outage) break;
  }
  if (misses > 0) tester_.note_fault("unanswered requests");
  loses_frames_ = loses_frames_ || (misses > 0 && misses < misses_of_an_outage);

  const Duration pause = tester_.take_longest_pause();
  // A K-line ECU has to be woken after a reboot, but also after a long rest.
  const std::uint64_t restarts = tester_.channel().stats().restarts;
  if (restarts > std::exchange(link_restarts_, restarts) && !excused && !boot_mark_) {
    entered_ = false;
    return pause < config_.session_timeout * 4 / 5 ? Health::rebooted : Health::lapsed;
  }
  if (boot_mark_ && tester_.ask(*config_.reboot_check) != boot_mark_) {
    const auto mark = ask_until_sure(*config_.reboot_check);
    if (is_positive(mark) && mark != boot_mark_) return Health::rebooted;
  }
  if (in_default.value_or(false) && has_lost_session()) {
    const bool lapsed = excused || boot_mark_ || lapses_after(pause);
    entered_ = false;
    witness_ = nullptr;
    current_.reset();
    return lapsed ? Health::lapsed : Health::rebooted;
  }
  if (witness_ == nullptr && current_ != default_request() &&
      (excused || misses >= misses_of_an_outage || pause >= config_.session_timeout * 4 / 5)) {
    entered_ = false;
  }
  if (misses < misses_of_an_outage) return Health::steady;
  return is_watched() ? Health::stalled : Health::was_away;
}

Duration Session::keep_alive_due() const {
  if (!entered_ || current_ == default_request()) return keep_alive_interval_;
  return std::max(keep_alive_interval_ - tester_.idle_time(), Duration::zero());
}

void Session::keep_alive() {
  if (!ping()) ping();
}

}  // namespace feeler
