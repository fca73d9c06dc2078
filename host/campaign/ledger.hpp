// The account of a campaign: counts what the boards have done, and keeps what is worth keeping.
#pragma once

#include "host/campaign/distinct.hpp"
#include "host/campaign/status.hpp"
#include "host/search/strategy.hpp"
#include "host/store/campaign_store.hpp"
#include "host/triage/runner.hpp"

namespace feeler {

class Ledger {
 public:
  Ledger(Clock& clock, CampaignStore& store);

  /// Starts this run's time, and takes over the findings that were made on this firmware.
  void begin(const std::string& firmware);

  KnownFaults& known_faults() { return known_; }
  Duration run_time() const { return began_ ? clock_.now() - *began_ : 0s; }
  std::uint64_t run_executions() const { return run_executions_; }
  const Input& last_valid() const { return last_valid_; }

  /// Returns how many of the candidates ran.
  std::size_t record(const Answer& answer);
  void keep(const Keeper& keeper);
  /// Returns the entry of a finding that is new, and now on the disk.
  std::optional<Path> record(const FaultReport& report);
  void count(const char* counter, std::uint64_t amount = 1) { counters_[counter] += amount; }

  /// Of every run so far. `boards` add this run's traffic.
  Totals totals(const std::vector<BoardStatus>& boards, std::size_t states) const;
  void checkpoint(const Totals& totals);

 private:
  Totals brief_totals() const;

  Clock& clock_;
  CampaignStore& store_;
  Totals before_;
  std::optional<Time> began_;
  std::uint64_t run_executions_ = 0;
  std::map<std::string, std::uint64_t> counters_;
  DistinctCounter valid_;
  Input last_valid_;
  KnownFaults known_;
  std::set<std::string> hit_again_;  ///< signatures whose count of hits is not stored yet
};

}  // namespace feeler
