// A board as the rest of feeler sees it: a link, a dialect, a guard, and the means to recover.
//
// A device that goes down gives an Interruption, and is brought back. Only a link that cannot be
// brought back is an error.
#pragma once

#include <variant>

#include "host/core/framing.hpp"
#include "host/device/dialect.hpp"
#include "host/device/history.hpp"

namespace feeler {

/// A way to restart the board.
struct Reset {
  enum class Effect {
    leaves_link,
    uses_link,    ///< the Device opens the link first
    breaks_link,  ///< the Device closes the link first
  };
  std::function<void(Link* link)> run;  ///< throws LinkError
  Effect effect = Effect::leaves_link;

  explicit operator bool() const { return run != nullptr; }
};

struct DeviceConfig {
  std::string name;
  LinkOpener open_link;
  DialectMaker make_dialect;
  /// Called before each opening of the link. Throws BusyError if someone else has the board.
  std::function<void()> take_lease;
  /// Without one, the power cycle serves, unless the board is to come back through its own watchdog.
  Reset reset;
  bool resets_itself = false;
  /// Tried in this order when neither a new connection nor a reset helps. They throw LinkError.
  std::function<void()> power_cycle, reflash;
  Duration reflash_rest = 1h;  ///< after one that did not help, since flash wears out
  /// Called when contact fails. It throws LinkError if it knows a better cause than the link does.
  std::function<void()> find_cause;
  /// Called when the device has gone down, to add what a debug probe sees. Returns whether it needs a reset.
  std::function<bool(Incident&)> post_mortem;
  /// Stands in for the identity that the device gives, if it gives any.
  std::optional<std::string> firmware;
  /// Whether to search sequences of messages. By default an ECU is stateful, and a shim that says so.
  std::optional<bool> stateful;
  /// Each input goes on from the state that the last one left, and only a reset leads back to the start.
  bool carries_state = false;
  /// The length field and the checksum that the user has declared.
  std::optional<Framing> framing;
  /// The guard. An input that it does not allow is refused, and never reaches the dialect.
  Gate::Rule allows;
  WearGuard wear;
  /// Set if the guard must see the final bytes, which a fix_up hook would change behind its back.
  bool forbids_fix_up = false;
  Duration spacing{};  ///< the rate limit: the least time from one input to the next

  std::optional<Duration> timeout;  ///< of one execution; calibrated if not set
  Duration contact_time = 3s;       ///< the longest wait for the first answer
  Duration boot_time = 10s;         ///< the longest wait after a reset, a crash or a broken link
  Duration settle = 50ms;           ///< how long after an input the device may still die of it
  Duration retry = 30s;             ///< a campaign's first wait before it tries a lost board again
  /// How long a campaign goes on with no board. The default depends on whether it is a rack.
  std::optional<Duration> give_up_after;
  /// For a board that is known to work: the first contact is tried again for this long, after a call to
  /// `on_absence`.
  Duration return_time{};
  std::function<void(const LinkError&)> on_absence = [](const LinkError&) {};

  /// How long a silent board that cannot be reset may be working through slow inputs.
  Duration longest_busy_time() const { return reset ? 0s : 12 * boot_time; }
};

struct Interruption {
  /// Its place counts within `in_flight`.
  Incident incident;
  /// Every outstanding query, oldest first. Results that did not come are pending.
  std::vector<Answer> unfinished;
  /// What was answered since the boot, and then what had been sent of `unfinished`.
  History history;
  std::vector<Query> in_flight;
  std::string log;
  Time began;  ///< when the device last answered
  Time noticed;
  Time recovered;
  /// Set if the device did not come back.
  std::optional<LinkError> lost;
};

/// How many candidates the device ran for one answer, and how long the host waited for them.
struct Batch {
  std::size_t count = 0;
  Duration time{};
};

struct DeviceStats {
  LinkStats link;  ///< over every connection, with the dialect's own faults
  std::uint64_t resets = 0;
  Duration byte_time{};
};

class Device {
 public:
  Device(Clock& clock, DeviceConfig config);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  /// Opens the link and makes contact. May be called again after the device was lost. Throws LinkError.
  void connect();
  /// Closes the link of a device that was lost, or has nothing outstanding.
  void disconnect() { close_link(); }

  Clock& clock() const { return clock_; }
  const DeviceConfig& config() const { return config_; }
  const DeviceInfo& info() const { return info_; }
  const Gate& gate() const { return gate_; }
  DeviceStats stats() const;
  /// The end of what the device has printed.
  const std::string& log() const { return log_; }
  /// Why the link last broke, if it has since the last answer.
  const std::string& last_break() const { return last_break_; }

  /// Called before a power cycle or a reflash, with its name. It may throw BusyError to forbid it.
  void on_recovery(std::function<void(const std::string&)> hook) { on_recovery_ = std::move(hook); }
  /// The power cycle or reflash that is running, which should not be cut short. Empty if there is none.
  const std::string& recovery_step() const { return recovery_step_; }
  /// Whether that, a reset or the taking of a lease is running.
  bool is_running_command() const { return is_running_command_ || !recovery_step_.empty(); }
  /// Called when the device has fallen silent, before it is brought back.
  void on_silence(std::function<void(const Interruption&)> hook) { on_silence_ = std::move(hook); }

  /// For a run that cannot wait for the timeout: calls that hook if an answer has been due for some seconds.
  void report_silence() const;

  /// See Dialect::on_progress().
  void on_progress(const std::function<bool()>& may_go_on) { dialect_->on_progress(may_go_on); }

  Batch last_batch() const { return last_batch_; }
  /// The time of all batches together.
  Duration busy_time() const { return busy_time_; }
  /// How long it last took to bring the device back.
  Duration reset_time() const { return reset_time_; }

  bool has_room() const;
  std::size_t outstanding() const { return entries_.size(); }

  /// Runs the candidates that have no result yet; with no results at all, every one.
  void submit(Answer answer);
  /// The answer to the oldest outstanding query. After an Interruption nothing is outstanding.
  std::variant<Answer, Interruption> receive();

  // These need nothing to be outstanding.

  /// Waits, and then checks that the device has stayed up.
  std::optional<Interruption> settle(Duration wait);
  /// Whether nothing has run since the device booted.
  bool is_fresh() const { return fresh_; }
  /// Reboots the device if there is a way to. Throws LinkError if it does not come back.
  void reset();
  /// Turns an input into the bytes that the target gets for it, unless the device goes down.
  std::optional<Interruption> fix_up(Input& input);

  // What triage learns.

  void set_patience(unsigned factor) { dialect_->set_patience(factor); }
  void expect_slow(Duration time);
  void expect_hangs();
  /// Halves the most candidates that the device runs at a time. False if that is one already.
  bool shrink_batches();
  void count_fault(const std::string& name) { ++totals_.link.faults[name]; }

 private:
  struct Entry {
    Answer answer;
    /// The part that went to the dialect, and where its candidates stand in the whole.
    Query sent;
    std::vector<std::size_t> indexes;
    bool is_sent = false;  ///< false while it waits for its set-up
  };
  struct RecoveryStep {
    std::string name;
    std::function<void()> run;
    Duration rest{};  ///< it is left out for this long after it has not helped
    Time resting_until;
  };

  Outcome screen(const Query& query, std::size_t index) const;
  void send(Entry& entry);
  void send_waiting();
  SetupResult require_setup(const Setup& setup);
  SetupResult start_over(Entry& entry);
  std::optional<Incident> run(Entry& entry, Answer& part);
  void open_link();
  std::optional<Interruption> with_idle_device(const std::function<std::optional<Incident>()>& action);
  Interruption recover(Incident incident);
  Duration time_to_finish(const Interruption& interruption) const;
  Incident note_broken_link();
  void await_contact();
  void make_contact();
  void bring_up(bool with_reset, Incident* incident);
  void restart(bool with_reset, Incident* incident);
  void with_recovery(const std::function<void()>& attempt, Incident* incident);
  void reopen(Time deadline, Incident* incident);
  void adopt(DeviceInfo info);
  void run_reset();
  void close_link();
  Link& replace_link();

  Clock& clock_;
  DeviceConfig config_;
  Gate gate_{clock_, config_.allows, config_.spacing, config_.wear};
  std::vector<RecoveryStep> recovery_;
  std::function<void(const std::string&)> on_recovery_ = [](const std::string&) {};
  std::function<void(const Interruption&)> on_silence_;
  std::string recovery_step_;
  bool is_running_command_ = false;
  Habits habits_;
  Batch last_batch_;
  Duration busy_time_{}, reset_time_{};
  Duration busy_allowance_{};  ///< beyond a boot, in the recovery that is under way
  DeviceStats totals_;
  std::string log_;
  std::unique_ptr<Link> link_;
  std::unique_ptr<Dialect> dialect_;
  DeviceInfo info_;
  std::deque<Entry> entries_;
  Setup setup_;  ///< the last that was run since the link was opened
  History history_;
  std::optional<LinkError> broken_;  ///< the link has failed, and nothing has recovered it yet
  std::string last_break_;
  bool fresh_ = false;
  Time waiting_since_;
};

}  // namespace feeler
