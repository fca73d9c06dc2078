// One board's life in a campaign, as a task of its own: it connects, answers its firmware's queries,
// tries other boards' findings, and sits in quarantine when it fails. It waits for no other board.
#pragma once

#include "host/campaign/casebook.hpp"
#include "host/campaign/firmware.hpp"
#include "host/campaign/status.hpp"
#include "host/triage/runner.hpp"

namespace feeler {

class Rack;

class Station {
 public:
  enum class State {
    arriving,  ///< on its first attempt to connect
    working,
    resting,  ///< the campaign is ending, and it is needed only for second opinions
    quarantined,
    retired,  ///< it has met an error that ends the campaign
  };

  Station(Rack& rack, DeviceConfig config);

  /// Runs until it is cancelled. What it throws ends the campaign.
  void run();
  void retire() { enter(State::retired); }

  const std::string& name() const { return device_.config().name; }
  const DeviceConfig& config() const { return device_.config(); }
  State state() const { return state_; }
  bool is_up() const { return state_ == State::working || state_ == State::resting; }
  /// Whether a power or flash command is running, which should not be cut short.
  bool is_in_recovery_step() const { return !step_.empty(); }
  /// What it runs, from the moment that it has answered. Null before, and in quarantine.
  const std::string* identity() const { return is_connected_ ? &device_.info().identity : nullptr; }
  /// Null unless it is up.
  const Firmware* firmware() const { return is_up() ? firmware_ : nullptr; }
  /// Why it is in quarantine.
  const std::optional<Error>& trouble() const { return trouble_; }
  BoardStatus status() const;

  /// Sends it into quarantine once it has answered what it has.
  void condemn(const std::string& reason) { condemned_ = reason; }
  /// Gives its queries back to the search if it has stalled. Their answers will only be counted.
  bool recall_if_stalled();

 private:
  struct Lent {
    Query whole;
    std::size_t sent = 0;  ///< candidates; fewer than all, to end at --runs
    Time at;
    bool is_recalled = false;
  };

  DeviceConfig watching_recovery(DeviceConfig config);
  bool connect();
  void join();
  void start_search();
  void recheck_findings();
  Answer ask(Query query);
  void work();
  bool may_feed();
  void feed();
  void take(const Answer& answer);
  void give_back();
  void try_case(Casebook::Entry& open);
  void take_fault(const FaultReport& report);
  void enter(State state);
  void quarantine(const Error& cause);

  Rack& rack_;
  Clock& clock_;
  Device device_;
  State state_ = State::arriving;
  bool is_connected_ = false;
  Firmware* firmware_ = nullptr;
  std::optional<Runner> runner_;
  std::map<std::uint64_t, Lent> lent_;
  Time last_answer_;

  std::string activity_, step_;
  std::optional<std::string> condemned_;
  std::optional<Error> trouble_;
  Time up_since_, retry_at_;
  Duration retry_after_{};
  std::uint64_t executions_ = 0, unexplained_ = 0, recoveries_ = 0, quarantines_ = 0;
};

}  // namespace feeler
