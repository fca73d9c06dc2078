// What the boards of one campaign share, and the rules that concern more than one of them.
#pragma once

#include "host/campaign/ledger.hpp"
#include "host/campaign/station.hpp"

namespace feeler {

class Rack {
 public:
  Rack(Clock& time, CampaignStore& folder, CampaignOptions given);

  /// The work that a connected board is to join. The first boards may wait a moment here for others,
  /// so that which firmware is the main one does not depend on who answers first.
  Firmware& firmware_of(const Station& station);
  void start_search(Firmware& firmware, SearchOptions search);
  /// Whether the main firmware is not that of the last run.
  bool has_new_firmware() const { return has_new_firmware_; }
  void add_seed(const Case& seed);
  void took_answer(Firmware& firmware, const Answer& answer);
  /// Takes queries from a stalled board, for one that has nothing to do. False if there are none.
  bool recall_stalled(Firmware& firmware);

  void add_finding(const Finding& finding);
  /// Whether another board with this one's firmware is up.
  bool has_another_board(const Station& station) const;

  std::uint64_t runs_available() const;
  bool is_exhausted() const;
  bool is_ending() const;
  /// Whether a board is up that still has something to search.
  bool has_useful_board() const;
  /// Whether there is no such board, and no point in waiting for one.
  bool has_failed() const;
  /// How long the campaign waits for a board once it has none.
  Duration patience() const;

  Clock& clock;
  CampaignStore& store;
  CampaignOptions options;
  Ledger ledger;
  Casebook casebook;
  std::list<Firmware> firmwares;
  Signal work_changed;    ///< there may be work for an idle board
  Signal boards_changed;  ///< a board has changed its state
  std::uint64_t candidates_out = 0;
  bool is_stopped = false;
  std::function<void(const Firmware&, const Case&)> on_queued = [](const Firmware&, const Case&) {};
  std::list<Station> stations;

 private:
  Firmware* find_firmware(const std::string& identity);
  bool becomes_main(const Station& station);
  bool is_first_in_line(const Station& station) const;
  void resume_search(Firmware& firmware);
  bool has_witness(const Casebook::Entry& open) const;
  void apply(const Finding& finding);
  void announce(const StoredFinding& found);

  std::optional<std::string> main_identity_;  ///< the last run's, until this one has its own
  std::vector<std::string> other_identities_;
  bool has_new_firmware_ = false;
  bool warned_of_no_name_ = false;
  std::vector<Case> seeds_;  ///< for searches that have yet to start
  std::uint64_t unrun_in_a_row_ = 0;
  std::uint64_t run_findings_ = 0;
};

}  // namespace feeler
