#include "host/device/diagnostic/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/scoped_value.hpp"
#include "host/device/diagnostic/replies.hpp"

namespace feeler {
namespace {

constexpr ByteView read_active_session = "\x22\xf1\x86";
constexpr int most_tries = 6;
/// Fewer unanswered probes in a row are taken for lost frames: on a sound link, and on one that loses some.
constexpr int outage_on_sound_link = 3, outage_on_lossy_link = 6;
/// No ECU's session times out sooner.
constexpr Duration shortest_session_timeout = 100ms;
constexpr Duration restart_poll = 50ms;
/// After this many kinds of reset that never showed, the ECU is taken to restart at once.
constexpr std::size_t most_unseen_resets = 3;
/// A service that stays denied after this many unlocks gets another only now and then.
constexpr unsigned eager_unlocks = 8;
constexpr Duration unlock_interval = 2s;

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
  unlocker_.forget_seed();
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

std::optional<Bytes> Session::ask(const Bytes& request) {
  if (is_outside_default() && tester_.time_since_present() >= keep_alive_interval_) ping();
  ++inputs_since_entry_;
  auto reply = tester_.ask(request);
  if (!is_experiment_) tester_.note_exchange(request, reply ? reply : tester_.unmatched());
  return reply;
}

bool Session::is_unlock_step(ByteView request) const {
  return config_.compute_key && (is_seed_request(request) || is_key(request));
}

std::optional<Bytes> Session::send_unlock_step(const Bytes& request) {
  if (is_key(request) && !awaits(request)) return std::nullopt;
  if (is_seed_request(request) && tester_.time_since_present() >= keep_alive_interval_) ping();
  auto reply = is_key(request) ? unlocker_.send_key(request) : unlocker_.ask_seed(request);
  if (reply != "") tester_.note_exchange(is_key(request) ? request.substr(0, 2) : request, reply);
  return reply;
}

std::optional<Bytes> Session::replay_unlock_step(const Bytes& request) {
  const Sequence unlock{unlocker_.seed_request(), request};
  auto reply = send_unlock_step(request);
  if (is_key(request) && is_positive(reply) && std::ranges::search(changes_, unlock).empty())
    changes_.insert(changes_.end(), unlock.begin(), unlock.end());
  return reply;
}

/// Sends a set-up request until it is accepted, or surely not.
std::optional<Bytes> Session::insist(const Bytes& request) {
  const bool unlocks = is_unlock_step(request);
  if (unlocks && is_key(request)) return send_unlock_step(request);
  const std::uint8_t service = byte_at(request, 0);
  const bool is_harmless =
      service == sid::session_control || service_of(config_.protocol(), service).read_only;
  std::optional<Bytes> refusal;
  for (int tries = 0; tries < most_tries; ++tries) {
    auto reply = unlocks ? send_unlock_step(request) : ask(audible(config_.protocol(), request));
    if (!reply) continue;
    // A key that was wrong once is not tried again.
    if (is_positive(reply) || reply == refusal || warns_of_lockout(*reply)) return reply;
    if (!is_harmless && !tester_.is_doubtful()) return reply;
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
    const bool is_free = config_.allowed.allows(request) && !config_.allowed.has_budget(request);
    const auto reply = is_free ? ask_until_sure(request) : std::nullopt;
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

bool Session::has_gone_idle() const {
  return current_ != default_request() && tester_.idle_time() >= config_.session_timeout * 4 / 5;
}

bool Session::has_lapsed() const { return !entered_ || !progress_.empty() || has_gone_idle(); }

void Session::note_transfer_step(const Bytes& request, bool keep) {
  if (keep) {
    has_kept_progress_ = true;
  } else {
    progress_.push_back(request);
  }
}

// A replay has no set-up, and its transfer goes on after a pause.
void Session::end_case() {
  if (has_kept_progress_ && !setup_.empty()) entered_ = false;
}

bool Session::lapses_by(ByteView request, ByteView reply, bool is_raw) {
  if (inputs_since_entry_ <= 1) return false;
  const auto code = code_of(reply);
  const bool was_unlocked = std::ranges::any_of(setup_, is_key) || std::ranges::any_of(changes_, is_key) ||
                            std::ranges::any_of(config_.setup, is_key);
  const bool may_be_locked =
      code == nrc::security_denied && config_.compute_key && was_unlocked &&
      (unlocks_for_[byte_at(request, 0)]++ < eager_unlocks || clock_.now() - entered_at_ >= unlock_interval);
  const bool may_have_ended =
      code == nrc::sequence_error && !is_raw && is_transfer_step(request) && is_within_transfer(setup_);
  if (may_be_locked || may_have_ended) entered_ = false;
  return may_be_locked || may_have_ended;
}

/// Whether the set-up only carries on the one that is in effect, into a transfer. That saves an erase.
bool Session::continues(const Setup& setup) const {
  Sequence done = setup_;
  done.insert(done.end(), progress_.begin(), progress_.end());
  return entered_ && !has_gone_idle() && changes_.empty() && !has_kept_progress_ &&
         setup.size() >= done.size() && std::equal(done.begin(), done.end(), setup.begin()) &&
         std::ranges::any_of(setup, starts_transfer) &&
         std::all_of(setup.begin() + std::ssize(done), setup.end(), is_transfer_step);
}

Sequence Session::steps_into(const Setup& setup) const {
  if (continues(setup)) return {setup.begin() + std::ssize(setup_) + std::ssize(progress_), setup.end()};
  Sequence steps = config_.setup;
  steps.insert(steps.end(), setup.begin(), setup.end());
  if (setup == setup_) steps.insert(steps.end(), changes_.begin(), changes_.end());
  return steps;
}

std::optional<Bytes> Session::enter(const Setup& setup) {
  const Sequence steps = steps_into(setup);
  const bool is_continued = continues(setup);
  if (setup != setup_) changes_.clear();
  setup_ = setup;
  progress_.clear();
  has_kept_progress_ = false;
  if (config_.reboot_check && !boot_mark_) {
    boot_mark_ = ask_until_sure(*config_.reboot_check);
    if (boot_mark_ && !is_positive(boot_mark_)) {
      throw UsageError(
          fmt::format("the ECU answers the reboot_check request with {}", to_hex(*boot_mark_, " ")),
          "give one that it accepts in every session");
    }
  }
  entered_ = false;
  if (!is_continued && !start_over()) return Bytes();
  return send_steps(steps, is_continued ? 0 : config_.setup.size());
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

bool Session::start_over() {
  entered_ = false;
  witness_ = nullptr;
  unlocker_.forget_seed();
  const bool leaves_bootloader = current_ && starts_bootloader(config_.protocol(), *current_);
  if (current_ != default_request() && !leave_session()) return false;
  current_ = default_request();
  if (leaves_bootloader) await_bootloader();
  tester_.take_longest_pause();
  return true;
}

/// An ECU replies to a change of session first, and may restart a moment later.
void Session::await_bootloader() {
  clock_.sleep_for(std::min(tester_.timeout(), keep_alive_interval_));
  const Time deadline = clock_.now() + 4 * config_.recovery_time;
  while (!ping() && clock_.now() < deadline) {
  }
  link_restarts_ = tester_.channel().stats().restarts;
  if (boot_mark_) boot_mark_ = ask_until_sure(*config_.reboot_check);
  if (!is_positive(boot_mark_)) boot_mark_.reset();
}

/// The first `board_steps` of them are the board's own set-up.
std::optional<Bytes> Session::send_steps(const Sequence& steps, std::size_t board_steps) {
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto reply = insist(steps[i]);
    if (is_positive(reply)) {
      if (byte_at(steps[i], 0) == sid::session_control) current_ = audible(config_.protocol(), steps[i]);
      if (starts_bootloader(config_.protocol(), steps[i])) await_bootloader();
      continue;
    }
    current_.reset();
    witness_ = nullptr;
    changes_.clear();
    if (!reply || i >= board_steps) return reply.value_or("");
    throw UsageError(fmt::format("the ECU answers the set-up request {} with {} ({})", to_hex(steps[i], " "),
                                 to_hex(*reply, " "), name_of_code(*code_of(*reply))),
                     "correct \"setup\" in the board file");
  }
  choose_witness();
  entered_ = true;
  entered_at_ = clock_.now();
  inputs_since_entry_ = 0;
  return std::nullopt;
}

void Session::note_change(const Bytes& request, bool keep) {
  const bool leaves_bootloader = current_ && starts_bootloader(config_.protocol(), *current_);
  current_ = audible(config_.protocol(), request);
  witness_ = nullptr;
  entered_ = keep;
  if (leaves_bootloader || starts_bootloader(config_.protocol(), request)) await_bootloader();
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

/// Enters the set-up's session, without the steps after that, which may wear the ECU. False if no witness
/// watches it.
bool Session::enter_only_session(const Setup& setup) {
  Sequence steps = setup;
  while (!steps.empty() && byte_at(steps.back(), 0) != sid::session_control) steps.pop_back();
  const bool is_in = !steps.empty() && start_over() && !send_steps(steps, 0);
  entered_ = false;
  return is_in && witness_ != nullptr;
}

/// Watches for silence, for a lost session or for a new boot mark.
bool Session::sees_restart(Time deadline) {
  if (clock_.now() >= deadline) return false;
  if (!ping()) return true;
  current_.reset();
  const auto plain = std::ranges::find_if(config_.sessions, [&](const Setup& setup) {
    return setup.size() == 1 && !starts_bootloader(config_.protocol(), setup[0]);
  });
  const bool watches = has_witnesses() && plain != config_.sessions.end() && enter_only_session(*plain);
  for (; clock_.now() < deadline; clock_.sleep_for(restart_poll)) {
    if (!ping() || (watches && is_in_default_session() != false)) return true;
    if (boot_mark_ && tester_.ask(*config_.reboot_check) != boot_mark_) return true;
  }
  return false;
}

// An ECU replies first, and restarts after a delay of its own choosing, which its first reset shows.
bool Session::note_reset(const Bytes& request) {
  const Time began = clock_.now();
  const Bytes kind = audible(config_.protocol(), request).substr(0, 2);
  const auto unseen = std::ranges::count_if(restart_waits_, [](const auto& row) { return row.second == 0s; });
  const bool may_be_late = byte_at(kind, 0) == sid::ecu_reset && std::cmp_less(unseen, most_unseen_resets);
  const auto [wait, is_first] = restart_waits_.emplace(kind, may_be_late ? config_.reset_delay : 0s);
  clock_.sleep_for(tester_.timeout());
  const bool seen = sees_restart(began + wait->second);
  if (is_first) wait->second = seen ? std::min(config_.reset_delay, 2 * (clock_.now() - began)) : 0s;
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
  if (pause < shortest_session_timeout || pause <= safe_pause_) return false;
  Sequence steps = config_.setup;
  for (const Sequence* more : {&setup_, &changes_}) steps.insert(steps.end(), more->begin(), more->end());
  const ScopedValue unrecorded(is_experiment_, true);
  if (!enter_only_session(steps)) return false;
  clock_.sleep_for(pause);
  if (!has_lost_session()) {
    safe_pause_ = pause;
    return false;
  }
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
    const bool needs_ping = witness_ == nullptr || !is_positive(usual_reply_) || misses > 0 ||
                            tester_.time_since_present() >= keep_alive_interval_;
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
  return std::max(keep_alive_interval_ - tester_.time_since_present(), Duration::zero());
}

void Session::keep_alive() {
  if (!ping()) ping();
}

}  // namespace feeler
