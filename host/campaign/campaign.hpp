// A campaign: a search for each firmware, the boards that answer its queries, and the folder that
// keeps the results.
#pragma once

#include "host/campaign/rack.hpp"
#include "host/store/roster.hpp"

namespace feeler {

class Campaign {
 public:
  Campaign(Clock& clock, CampaignStore& store, CampaignOptions options);

  /// Before run(). Names must differ.
  void add_board(DeviceConfig config);
  /// At any time. Every firmware gets it.
  void add_seed(const Case& seed) { rack_.add_seed(seed); }

  /// Returns at a limit, after stop(), or when the search is over. Whatever it throws, the campaign
  /// has been saved: LinkError means that no board is left.
  void run();
  /// Makes run() return within a few seconds, or on a second call at once, but never in the middle of a
  /// command of the board file. Does not wait.
  void stop() { rack_.stop(); }

  CampaignStatus status() const;
  /// The requests that have changed a device, in all runs.
  const RequestCounts& requests_sent() const { return guard_record_->sent; }
  /// The main firmware's, if a board runs it. Null until the first board has answered.
  const Strategy* strategy() const;
  /// Whether no strategy has anything more to try.
  bool is_exhausted() const { return rack_.is_exhausted(); }
  /// Whether a board runs this firmware, here or on another host. Only then do its findings count.
  bool is_current(const std::string& firmware) const;

  // For sharing with other hosts.

  Clock& clock() const { return clock_; }
  CampaignStore& store() const { return store_; }
  void note(const std::string& text) const { rack_.note(text); }
  Duration run_time() const { return stats_.run_time(); }
  bool is_ending() const { return rack_.is_ending(); }
  /// Before run(). `take` gets every firmware's queue, and then each case that joins one.
  void share(const std::function<void(const std::string& firmware, const Case&)>& take);
  /// The searches that have started, by firmware.
  std::map<std::string, Strategy*> searches() const;
  const FindingRegistry& findings() const { return rack_.findings(); }
  void add_finding(const Finding& finding) { rack_.add_finding(finding); }
  /// Decides the findings that wait for another board's opinion.
  void close_findings() { rack_.findings().review(/*closing=*/true); }
  Roster own_boards() const;
  /// Replaces what is known of that host's boards.
  void set_boards_of(const std::string& host, const Roster& boards);
  void checkpoint();

 private:
  void expect_return(DeviceConfig& config) const;
  void supervise();
  bool is_at_rest();
  std::vector<SkipRuleTotals> skip_rule_totals() const;
  void fail_without_boards() const;

  Clock& clock_;
  CampaignStore& store_;
  CampaignOptions options_;
  std::shared_ptr<GuardRecord> guard_record_ = std::make_shared<GuardRecord>();
  CampaignStats stats_{clock_, store_};
  BoardPool pool_{clock_};
  Rack rack_{clock_, store_, options_, stats_};
  Roster roster_;  ///< our boards as earlier runs left them, and those of other hosts
};

}  // namespace feeler
