// A campaign: one search, the boards that answer its queries, and the folder that keeps the results.
#pragma once

#include <list>

#include "host/campaign/ledger.hpp"
#include "host/campaign/search_settings.hpp"

namespace feeler {

/// Each counts within this run. With none, the campaign goes on until it is stopped.
struct CampaignLimits {
  std::optional<Duration> time;
  std::optional<std::uint64_t> runs;
  std::optional<std::uint64_t> findings;
};

struct CampaignOptions {
  SearchSettings search;
  CampaignLimits limits;
  /// Called with the search's options before the strategy is made, to add to them.
  std::function<void(SearchOptions&)> adjust = [](SearchOptions&) {};
  std::function<void(const std::string&)> on_note = [](const std::string&) {};
  /// A new finding, confirmed or not, once it is safely on the disk.
  std::function<void(const StoredFinding&)> on_finding = [](const StoredFinding&) {};
};

class Campaign {
 public:
  Campaign(Clock& clock, CampaignStore& store, CampaignOptions options);

  /// Before run().
  void add_board(DeviceConfig config);
  /// At any time.
  void add_seed(const Context& context, const Input& input);

  /// Returns at a limit, after stop(), or when the search is over. Whatever it throws, the campaign
  /// has been saved: LinkError means that no board is left.
  void run();
  /// Asks run() to finish what is in flight, and return. Does not wait.
  void stop();

  CampaignStatus status() const;
  /// Null until the first board has answered.
  const Strategy* strategy() const { return strategy_.get(); }
  /// Whether the strategy has nothing more to try.
  bool is_exhausted() const { return exhausted_; }

 private:
  struct Station {
    Station(Campaign& campaign, DeviceConfig config);

    Device device;
    std::string activity = "connecting";
    Runner runner;
    std::uint64_t executions = 0;
    /// Queries that were cut short to end at --runs, whole.
    std::map<std::uint64_t, Query> cut_short;
  };

  RunnerOptions runner_options(Station& station);
  void connect_boards();
  void start_search(Station& station);
  void resume_search(Station& station, bool same_firmware);
  Answer ask(Station& station, Query query);
  void work(Station& station);
  void feed(Station& station);
  void take(Station& station, const Answer& answer);
  void give_up(Station& station);
  void announce(const FaultReport& report);
  std::uint64_t runs_available() const;
  bool is_ending() const;
  void checkpoint();

  Clock& clock_;
  CampaignStore& store_;
  CampaignOptions options_;
  Ledger ledger_;
  std::list<Station> stations_;
  std::unique_ptr<Strategy> strategy_;
  std::vector<Keeper> early_seeds_;

  Signal changed_;               ///< there may be work for an idle board
  std::size_t queries_out_ = 0;  ///< on all boards
  std::uint64_t candidates_out_ = 0;
  std::uint64_t unrun_in_a_row_ = 0;
  std::uint64_t run_findings_ = 0;
  bool stopped_ = false;
  bool exhausted_ = false;
};

}  // namespace feeler
