// Keeps an ECU in the wanted diagnostic session, and tells a reboot from a session that timed out.
//
// An ECU that reboots says nothing, but it comes back in the default session. A *witness* is a
// request whose reply shows that: the "active session" identifier, or a service that the default
// session blocks.
#pragma once

#include "host/device/diagnostic/unlocker.hpp"

namespace feeler {

enum class Health {
  steady,
  stalled,   ///< it did not answer for a while, and has surely not rebooted
  was_away,  ///< it did not answer for a while, and nothing shows whether it rebooted
  lapsed,    ///< it left the session, with good reason
  rebooted,
  dead,
};

class Session {
 public:
  /// All three must outlive it.
  Session(Clock& clock, const DiagnosticConfig& config, Tester& tester)
      : clock_(clock),
        config_(config),
        tester_(tester),
        unlocker_(clock, config, tester, [this] { ping(); }) {}

  /// Waits for the ECU to answer, and assumes nothing about its state. False at the deadline.
  bool make_contact(Time deadline);

  /// Whether the last set-up may no longer be in effect.
  bool has_lapsed() const;
  /// Sends the board's set-up and then the case's. Returns the reply that turned the case's down, which
  /// is empty for silence. Throws UsageError if the board's is turned down.
  std::optional<Bytes> enter(const Setup& setup);
  /// The messages that enter() would send.
  Sequence steps_into(const Setup& setup) const;

  /// Sends an input, with "tester present" before it if that is due. A step of an unlock gets its key.
  std::optional<Bytes> ask(const Bytes& request);
  bool is_unlock_step(ByteView request) const;
  /// Whether a seed waits for this key.
  bool awaits(ByteView key) const { return is_key_for(unlocker_.seed_request(), key); }
  /// Sends a step of an unlock that is being replayed. It is done again whenever the session is.
  std::optional<Bytes> replay_unlock_step(const Bytes& request);
  /// An input has moved a download or an upload on, so the set-up is no longer all that has happened.
  /// If `keep`, the next inputs carry on from there until end_case().
  void note_transfer_step(const Bytes& request, bool keep);
  void end_case();
  /// Whether this refusal may mean that the ECU has locked itself, or has given up a transfer. If so, the
  /// set-up now counts as lapsed.
  bool lapses_by(ByteView request, ByteView reply, bool is_raw);

  /// An input has changed the session. If `keep`, it stays so while the set-up does.
  void note_change(const Bytes& request, bool keep);
  /// An input has reset the ECU or ended its session, as it was meant to. False if the ECU is gone.
  bool note_reset(const Bytes& request);
  /// Undoes the changes that were kept.
  void drop_changes();

  /// Makes one more exchange, so every reply that the ECU owed has come, and judges what it shows.
  /// A session that is lost counts as lapsed if `excused`.
  Health check(bool excused = false);

  /// Whether a reboot would show.
  bool is_watched() const { return witness_ != nullptr || boot_mark_; }
  /// Whether there is any hope of that in another session.
  bool has_witnesses() const { return !witnesses_.empty(); }

  /// How long until the session needs a "tester present"; zero if it does now.
  Duration keep_alive_due() const;
  void keep_alive();

 private:
  struct Witness {
    Bytes request;
    Bytes default_reply;
  };

  bool choose_probe();
  bool ping();
  std::optional<Bytes> send_unlock_step(const Bytes& request);
  std::optional<Bytes> insist(const Bytes& request);
  std::optional<Bytes> ask_until_sure(const Bytes& request);
  bool leave_session();
  std::optional<Bytes> send_steps(const Sequence& steps, std::size_t board_steps);
  bool start_over();
  bool continues(const Setup& setup) const;
  bool enter_only_session(const Setup& setup);
  void await_bootloader();
  bool sees_restart(Time deadline);
  bool is_outside_default() const { return current_ && current_ != default_request(); }
  void find_witnesses();
  void choose_witness();
  std::optional<bool> is_in_default_session();
  bool has_gone_idle() const;
  bool has_lost_session();
  bool lapses_after(Duration pause);
  Bytes default_request() const;

  Clock& clock_;
  const DiagnosticConfig& config_;
  Tester& tester_;
  Unlocker unlocker_;

  Bytes probe_, probe_reply_;
  bool knows_ecu_ = false;
  bool answers_default_request_ = false;
  std::vector<Witness> witnesses_;
  /// By the request that enters a session: the witness for it, and what that replies there.
  std::map<Bytes, std::pair<const Witness*, Bytes>> known_witnesses_;
  Duration keep_alive_interval_ = config_.session_timeout * 2 / 5;

  Duration safe_pause_{};  ///< the longest that a session is known to outlast
  /// By the request for a reset: how long to watch for the restart.
  std::map<Bytes, Duration> restart_waits_;
  /// By service: how often "security access denied" has led to a new unlock.
  std::map<std::uint8_t, unsigned> unlocks_for_;

  Setup setup_;
  Sequence progress_;  ///< the steps of a transfer that the ECU has accepted since the set-up
  bool has_kept_progress_ = false;
  Time entered_at_{};
  unsigned inputs_since_entry_ = 0;
  Sequence changes_;
  bool entered_ = false;
  bool is_experiment_ = false;    ///< what is being sent is no part of the evidence
  std::optional<Bytes> current_;  ///< the request that entered the ECU's session, if that is known
  const Witness* witness_ = nullptr;
  Bytes usual_reply_;  ///< the witness's
  std::optional<Bytes> boot_mark_;
  std::uint64_t link_restarts_ = 0;
  bool loses_frames_ = false;  ///< since contact was made
};

}  // namespace feeler
