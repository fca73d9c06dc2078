// One connected board's work in a campaign: it answers its firmware's queries, and tries other boards'
// findings.
#pragma once

#include "host/campaign/finding_registry.hpp"
#include "host/campaign/firmware_search.hpp"
#include "host/campaign/status.hpp"
#include "host/campaign/unexamined_faults.hpp"
#include "host/pool/board_pool.hpp"
#include "host/triage/runner.hpp"

namespace feeler {

class Rack;

class BoardWorker {
 public:
  enum class State {
    arriving,  ///< on its first attempt to connect
    working,
    resting,  ///< the campaign is ending, and it is needed only for second opinions
    quarantined,
    retired,  ///< it has met an error that ends the campaign
  };

  BoardWorker(Rack& rack, FindingRegistry& findings, UnexaminedFaults& unexamined, PooledBoard& board);

  /// Runs until it is cancelled, or throws.
  void run();
  /// The board has been put in quarantine: returns its queries to the search.
  void leave();

  const std::string& name() const { return device_.config().name; }
  bool is_ecu() const { return device_.info().diagnostics.has_value(); }
  const DeviceConfig& config() const { return device_.config(); }
  State state() const { return state_; }
  bool is_up() const { return state_ == State::working || state_ == State::resting; }
  bool may_be_sweeping() const { return state_ == State::working && device_.info().sweeps; }
  /// Whether a command of the board file is running, which must not be cut short.
  bool is_running_command() const { return device_.is_running_command(); }
  /// What it runs, from the moment that it has answered. Null before, and in quarantine.
  const std::string* identity() const { return board_.is_connected() ? &device_.info().identity : nullptr; }
  const std::string& last_identity() const { return device_.info().identity; }
  /// Null unless it is up.
  const FirmwareSearch* firmware() const { return is_up() ? firmware_ : nullptr; }
  /// Why it is in quarantine.
  const std::optional<Error>& trouble() const { return board_.trouble(); }
  BoardStatus status() const;

  /// The campaign ends now: saves the inputs on which the board has fallen silent, if it has.
  void save_silence() const { device_.report_silence(); }
  /// Sends it into quarantine once it has answered what it has.
  void condemn(const std::string& reason) { condemned_ = reason; }
  /// Gives its queries back to the search if it has stalled. Their answers will only be counted.
  bool recall_if_stalled();

 private:
  struct PendingQuery {
    Query whole;
    std::size_t count = 0;  ///< candidates; fewer than all, to end at --runs
    Time at;
    bool is_recalled = false;
  };

  void announce_recovery(const std::string& step);
  void join();
  bool has_waiting_fault() const;
  void examine_waiting_faults();
  void start_search();
  void recheck_findings();
  Answer ask(Query query);
  void work();
  bool may_feed();
  void feed();
  void take(const Answer& answer);
  void give_back();
  void retest(FindingRegistry::Entry& open);
  void take_fault(const FaultReport& report);
  void enter(State state);
  bool has_stalled() const;

  Rack& rack_;
  FindingRegistry& findings_;
  UnexaminedFaults& unexamined_;
  PooledBoard& board_;
  Device& device_ = board_.device();
  Clock& clock_ = device_.clock();
  State state_ = State::arriving;
  FirmwareSearch* firmware_ = nullptr;
  std::optional<Runner> runner_;
  std::map<std::uint64_t, PendingQuery> pending_;
  Time last_answer_;

  std::string activity_;
  std::optional<std::string> condemned_;
  std::uint64_t executions_ = 0, unexplained_ = 0, recoveries_ = 0;
};

}  // namespace feeler
