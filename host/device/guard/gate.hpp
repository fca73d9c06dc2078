// A device's guard, its budgets and its rate limit. The Device screens each query with it, and lends it
// to the dialect, whose own set-up, probes and keep-alives must pass it too.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <set>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "host/core/diagnostics.hpp"

namespace feeler {

using RequestCounts = std::map<std::string, std::uint64_t>;

/// What the guard remembers. The boards of a campaign share one, and the campaign stores it.
struct GuardRecord {
  std::set<Bytes> given;  ///< the steps that only the user may give, and has
  RequestCounts sent;     ///< the requests that change a device, by name
  /// Called after a count has risen, before the request goes. One that has a budget must reach the disk.
  std::function<void(bool has_budget)> on_count = [](bool) {};
};

/// The part of a guard that limits wear and harm.
struct WearGuard {
  /// Whether the message may be a step of a set-up, though no search may make it up.
  std::function<bool(ByteView, bool is_given)> allows_step;
  /// The names under which the message is counted; none if it changes nothing.
  std::function<std::vector<std::string>(ByteView)> names_of;
  RequestCounts budgets;
  Protocol protocol = Protocol::uds;
  std::shared_ptr<GuardRecord> record = std::make_shared<GuardRecord>();
};

class Gate {
 public:
  using Rule = std::function<bool(ByteView)>;

  /// With no rule, everything is allowed. `spacing` is the least time from one message to the next.
  Gate(Clock& clock, Rule rule, Duration spacing, WearGuard wear = {})
      : clock_(clock), rule_(std::move(rule)), wear_(std::move(wear)), spacing_(spacing) {}

  /// `is_step` for a message that is sent as the user gave it: in a set-up, a replay or triage.
  bool allows(ByteView message, bool is_step = false) const;
  /// Whether these are allowed as steps. Budgets count only once a set-up has to be sent.
  bool allows_all(const Sequence& setup) const;
  bool allows_everything() const { return !rule_ && closed_.empty(); }
  /// Whether the message is one of the steps that only the user may give, and has.
  bool is_given_step(ByteView message) const;
  /// From now on, refuses inputs that start with these bytes, as when an ECU has warned of a lockout.
  void close_for(Bytes start) { closed_.push_back(std::move(start)); }

  /// Whether the budgets have room for all of these. A search leaves a reserve, to confirm its findings.
  bool can_afford(const Sequence& messages, bool is_search = false) const;
  /// How many requests with a budget have passed.
  std::uint64_t spent() const { return spent_; }
  /// Whether optional work, such as minimising, may go on. `spent_before` is spent() at its start.
  bool can_spare(std::uint64_t spent_before) const;

  /// The last call before a message goes onto the link. False if its budget is spent. Throws UsageError
  /// if it is not allowed.
  bool pass(ByteView message);
  /// Only the counting, for a dry run.
  bool count(ByteView message);
  /// Waits until `count` messages may go. Idle time earns no burst.
  void wait(std::size_t count);
  Duration spacing() const { return spacing_; }

 private:
  bool permits(ByteView message, bool is_step) const;
  std::vector<std::string> names_of(ByteView message) const;

  Clock& clock_;
  Rule rule_;
  WearGuard wear_;
  Sequence closed_;
  Duration spacing_;
  Time next_{};
  std::uint64_t spent_ = 0;
  std::uint64_t left_ = 0;  ///< of the tightest budget of the last request that had one
};

/// "requests that change the ECU: erase-memory 12 of 100, transfer-data 340"; empty if nothing was sent.
std::string describe_counts(const RequestCounts& sent, const RequestCounts& budgets);

/// For storing. decode_counts() throws UsageError if they are damaged.
std::vector<Bytes> encode_counts(const RequestCounts& counts);
RequestCounts decode_counts(const std::vector<Bytes>& rows);

}  // namespace feeler
