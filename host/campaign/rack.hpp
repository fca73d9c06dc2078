// What the boards of one campaign share, and the rules that concern more than one of them.
#pragma once

#include "host/campaign/board_worker.hpp"
#include "host/campaign/campaign_stats.hpp"
#include "host/campaign/unexamined_faults.hpp"

namespace feeler {

class Rack final : public WorkSource {
 public:
  /// All four outlive it.
  Rack(Clock& clock, CampaignStore& store, const CampaignOptions& options, CampaignStats& stats);

  void add_board(PooledBoard& board) { workers_.emplace_back(*this, findings_, unexamined_, board); }
  void work(PooledBoard& board) override { workers_[board.index()].run(); }
  bool give_back(PooledBoard& board, bool is_news) override;

  const std::deque<BoardWorker>& workers() const { return workers_; }
  const std::list<FirmwareSearch>& firmwares() const { return firmwares_; }
  FindingRegistry& findings() { return findings_; }
  const FindingRegistry& findings() const { return findings_; }
  const SearchSettings& settings() const { return options_.search; }
  void note(const std::string& text) const { options_.on_note(text); }

  void note_new_work() { work_changed_.notify(); }
  void wait_for_work();
  void note_board_change() { boards_changed_.notify(); }
  void wait_for_board_change(Time deadline) { boards_changed_.wait_until(deadline); }

  /// The work that a connected board is to join. The first boards may wait a moment here for others,
  /// so that which firmware is the main one does not depend on who answers first.
  FirmwareSearch& firmware_of(const BoardWorker& worker);
  void start_search(FirmwareSearch& firmware, SearchOptions search);
  /// Whether the main firmware is not that of the last run.
  bool has_new_firmware() const { return has_new_firmware_; }
  void add_seed(const Case& seed);
  /// Counts an answer, and returns how many of its candidates ran.
  std::size_t record(const Answer& answer, bool keeps_valid) { return stats_.record(answer, keeps_valid); }
  void took_answer(FirmwareSearch& firmware, const Answer& answer);
  /// Takes queries from a stalled board, for one that has nothing to do. False if there are none.
  bool recall_stalled(FirmwareSearch& firmware);

  void add_finding(const Finding& finding);
  /// Whether another board with this one's firmware is up.
  bool has_another_board(const BoardWorker& worker) const;

  /// How many executions --runs has left, less those that boards have reserved.
  std::uint64_t runs_available() const;
  bool limits_runs() const { return options_.limits.runs.has_value(); }
  void reserve_runs(std::uint64_t count) { reserved_runs_ += count; }
  void release_runs(std::uint64_t count) { reserved_runs_ -= count; }

  Totals brief_totals() const { return stats_.brief_totals(); }

  /// The boards get a few seconds to finish what they have in hand, unless this is the second call.
  void stop();
  bool is_stopped() const { return stop_by_.has_value(); }
  /// Whether those seconds are over.
  bool must_stop_now() const { return stop_by_ && clock_.now() >= *stop_by_; }
  /// Whether triage should leave the fault in hand to the next run, on a board with this time for a reset.
  bool must_stop_triage(Duration reset_time) const;
  /// Whether triage should stop making a finding smaller.
  bool must_hurry() const;
  bool is_exhausted() const;
  bool is_ending() const;
  /// Whether a board is up that still has something to search.
  bool has_useful_board() const;
  /// Whether there is no such board, and no point in waiting for one.
  bool has_failed() const;
  /// How long the campaign waits for a board once it has none.
  Duration patience() const;

 private:
  FirmwareSearch* find_firmware(const std::string& identity);
  bool becomes_main(const BoardWorker& worker);
  bool is_first_in_line(const BoardWorker& worker) const;
  void resume_search(FirmwareSearch& firmware);
  bool is_past_time(Duration margin) const;
  bool has_other_board(const FindingRegistry::Entry& open) const;
  void apply(const Finding& finding);
  void announce(const StoredFinding& found);

  Clock& clock_;
  CampaignStore& store_;
  const CampaignOptions& options_;
  CampaignStats& stats_;
  FindingRegistry findings_;
  UnexaminedFaults unexamined_{store_};
  std::list<FirmwareSearch> firmwares_;
  Signal work_changed_{clock_}, boards_changed_{clock_};
  std::deque<BoardWorker> workers_;
  std::uint64_t reserved_runs_ = 0;
  std::optional<Time> stop_by_;
  std::optional<std::string> main_identity_;  ///< the last run's, until this one has its own
  std::vector<std::string> other_identities_;
  bool has_new_firmware_ = false;
  bool warned_of_no_name_ = false;
  std::vector<Case> seeds_;  ///< for searches that have yet to start
  std::uint64_t unrun_in_a_row_ = 0;
  std::uint64_t run_findings_ = 0;
};

}  // namespace feeler
