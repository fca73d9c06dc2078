// A dialect turns queries into traffic on a link, and replies into results. It retries what the
// link loses. Resetting the board and reopening the link are the Device's work.
#pragma once

#include <functional>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "host/core/device_info.hpp"
#include "host/core/finding.hpp"
#include "host/device/guard/gate.hpp"
#include "transports/link.hpp"

namespace feeler {

/// One candidate of one outstanding query, which is counted from the oldest.
struct Place {
  std::size_t query = 0;
  std::size_t candidate = 0;
};

/// The device went down, or seemed to. Only triage can tell whether an input did it.
struct Incident {
  Fault fault;
  std::optional<Place> place;  ///< what was running, if the dialect knows
  bool link_only = false;      ///< it turned out that the device never went down
  std::string evidence{};      ///< what the dialect can add to the device's log, as lines of text
};

/// How a set-up went. With neither part, it is in effect or will be tried again.
struct SetupResult {
  std::optional<Fault> fault;     ///< the device went down
  std::optional<Result> refusal;  ///< the device turned it down; this is the result of every input under it
};

/// What triage has learned about how a device spends its time.
struct Habits {
  Duration slowest_input{};
  bool hangs = false;  ///< so silence in a sweep is more likely a hang than a run of slow inputs
  /// Set if longer batches trip the board's watchdog. Then only one is in flight.
  std::optional<std::size_t> longest_batch;
};

/// The name of the link fault that counts the requests which had to be sent again.
inline constexpr const char* repeated_requests = "repeated requests";

/// What a Device lends to its dialect.
struct DialectServices {
  Clock& clock;
  /// How long one execution may take, if the user has set that. Otherwise calibrate it.
  std::optional<Duration> timeout;
  /// Takes what the device prints outside the protocol.
  std::function<void(ByteView)> log;
  FaultCounts& faults;
  /// The Device sees to the rate where there are sweeps. Other dialects pass each message through it.
  Gate& gate;
  /// Has the Device run this set-up unless it is in effect. For a dialect whose set-up may lapse between
  /// two candidates of a query.
  std::function<SetupResult(const Setup&)> require_setup;
  /// Replaces a link that the device was expected to break. Throws LinkError, and may be called again.
  std::function<Link&()> reconnect{};
};

class Dialect {
 public:
  virtual ~Dialect() = default;

  /// Makes contact, on a link that may be new, with a device that may still be booting. Drops what
  /// was outstanding, and adds to `incident`, if there is one, whatever the device remembers of it.
  /// Returns nothing if there is no answer by the deadline. The link outlives its use here.
  virtual std::optional<DeviceInfo> open(Link& link, Time deadline, Incident* incident) = 0;

  /// The link is about to be closed or reset: stop using it in the background.
  virtual void close() {}

  /// The cause and the remedy, after open() got no answer.
  virtual LinkError explain_silence() const = 0;

  /// Sends a case's set-up. The Device calls it with nothing outstanding, when the set-up differs from
  /// the last, or has lapsed. By default its messages run as inputs whose results are dropped.
  virtual SetupResult run_setup(const Setup& setup);
  virtual bool setup_has_lapsed() const { return false; }

  /// Whether another query can be sent without waiting.
  virtual bool has_room() const = 0;
  /// Every input is within the device's limits, and has passed the guard.
  virtual void send(const Query& query) = 0;

  /// Fills in the oldest outstanding query's results, which come in as pending. After an incident
  /// some are still pending, and open() is called next.
  virtual std::optional<Incident> receive(Answer& answer) = 0;

  /// With nothing outstanding: is the device still up, and has it not rebooted?
  virtual std::optional<Incident> probe() = 0;

  /// With nothing outstanding: turns an input into the bytes that the target gets once the device has fixed
  /// them up. After an incident, open() is called next.
  virtual std::optional<Incident> fix_up(Input& /*input*/) { return std::nullopt; }

  /// Scales calibrated timeouts. Triage is more patient than the search.
  virtual void set_patience(unsigned /*factor*/) {}
  /// Takes what triage has learned about a device that sweeps.
  virtual void set_habits(const Habits& /*habits*/) {}
  /// A dialect that sends candidates one by one calls this after each. If it returns false, the rest of the
  /// query stays pending, unless it is one of triage's.
  virtual void on_progress(const std::function<bool()>& /*may_go_on*/) {}
};

using DialectMaker = std::function<std::unique_ptr<Dialect>(const DialectServices&)>;

}  // namespace feeler
