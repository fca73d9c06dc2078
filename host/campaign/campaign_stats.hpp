// A campaign's statistics: counts what the boards have done, and keeps what is worth keeping.
#pragma once

#include "host/campaign/distinct.hpp"
#include "host/campaign/status.hpp"
#include "host/search/strategy.hpp"
#include "host/store/campaign_store.hpp"

namespace feeler {

class CampaignStats {
 public:
  CampaignStats(Clock& clock, CampaignStore& store);

  /// Starts this run's time, unless it has started.
  void begin() { began_ = began_.value_or(clock_.now()); }

  Duration run_time() const { return began_ ? clock_.now() - *began_ : 0s; }
  std::uint64_t run_executions() const { return run_executions_; }
  std::uint64_t run_skipped() const { return run_skipped_; }
  const Input& last_valid() const { return last_valid_; }

  /// Returns how many of the candidates ran. Valid inputs are counted, and kept if `keeps_valid`.
  std::size_t record(const Answer& answer, bool keeps_valid);
  /// False if that queue has it already.
  bool keep(const Case& valid, const std::string& queue_folder);
  void count(const char* counter, std::uint64_t amount = 1) { counters_[counter] += amount; }

  /// Of every run so far, without states and findings. `boards` add this run's traffic.
  Totals totals(const std::vector<BoardStatus>& boards) const;
  /// Only the time and the executions.
  Totals brief_totals() const;
  void checkpoint(const Totals& totals);

 private:
  Clock& clock_;
  CampaignStore& store_;
  Totals before_;
  std::optional<Time> began_;
  std::uint64_t run_executions_ = 0, run_skipped_ = 0;
  std::map<std::string, std::uint64_t> counters_;
  DistinctCounter valid_;
  Input last_valid_;
};

}  // namespace feeler
