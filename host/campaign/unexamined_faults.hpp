// The faults that a board has shown and that triage has not finished with. Each is on the disk, among the
// unconfirmed, from the moment that it is seen, so neither a kill nor a lost board can lose it.
#pragma once

#include <list>

#include "host/store/campaign_store.hpp"

namespace feeler {

class UnexaminedFaults {
 public:
  /// Takes over those that earlier runs have left.
  explicit UnexaminedFaults(CampaignStore& store);

  /// Saves the fault that its board has in hand, in place of what was known of it.
  void hold(const Finding& seen, const Totals& now);
  /// Saves another fault, for its board to take once it has finished with the one in hand.
  void add(const Finding& seen, const Totals& now);
  /// The board has finished with the fault that it had in hand, if any.
  void drop(const std::string& board);
  /// The board is lost, and its fault waits for its return. With `has_stand_in`, another board is about to
  /// run the same inputs, so only a fault that the board itself reported is kept.
  void set_aside(const std::string& board, bool has_stand_in);
  bool has_one_for(const std::string& board, const std::string& firmware) const;
  /// Hands this board a fault that waits for it, or one of its firmware from an earlier run.
  std::optional<Finding> take(const std::string& board, const std::string& firmware);

 private:
  struct Entry {
    Finding finding;
    std::optional<std::string> board;  ///< nothing for one from an earlier run
    bool is_in_hand = false;

    bool waits_for(const std::string& name, const std::string& firmware) const {
      return !is_in_hand && board.value_or(name) == name && finding.firmware == firmware;
    }
  };

  std::list<Entry>::iterator in_hand_of(const std::string& board);
  void save(Entry& entry, Finding seen, const Totals& now);

  CampaignStore& store_;
  std::list<Entry> entries_;
};

}  // namespace feeler
