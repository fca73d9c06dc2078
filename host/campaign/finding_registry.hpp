// Every finding of a campaign, whichever firmware, board or host it comes from, and what other
// boards say of it.
//
// A finding that one board has confirmed waits, among the unconfirmed, for a second board with the
// same firmware. If there is none, it stands, and one that comes later may still overturn it.
#pragma once

#include <list>
#include <set>

#include "host/store/campaign_store.hpp"

namespace feeler {

/// Joins two accounts of one fault. The result does not depend on their order, so hosts that have
/// heard the same accounts agree.
Finding joined(const Finding& a, const Finding& b);

class FindingRegistry {
 public:
  struct Entry {
    Finding finding;
    bool is_pending = false;  ///< not announced yet
    bool is_open = false;     ///< another board's opinion is wanted
    bool is_being_tried = false;
    bool has_unsaved_hits = false;
    std::set<std::string> asked;

    bool wants(const std::string& firmware, const std::string& board) const;
  };

  struct Hooks {
    /// Whether a board is there, or about to be, that this entry wants.
    std::function<bool(const Entry&)> has_other_board;
    std::function<Totals()> now;
    /// The finding is new, or has been proved or disproved.
    std::function<void(const StoredFinding&)> on_decided;
  };

  FindingRegistry(CampaignStore& store, Hooks hooks);

  const std::list<Entry>& entries() const { return entries_; }
  const Entry* find(const Finding& finding) const;

  /// From triage on one of our boards, or from another host.
  void add(const Finding& finding);
  /// A known fault has brought this board down too.
  void add_hit(const Finding& finding, const std::string& board);

  /// An entry that wants this board, and that no other is trying.
  Entry* next_for(const std::string& firmware, const std::string& board);
  /// `reproduced` is nothing if the board could not say.
  void add_opinion(Entry& tried, const std::string& board, std::optional<bool> reproduced);

  /// Decides the entries that no board is left to try; with `closing`, all.
  void review(bool closing = false);
  void save_hits();
  /// Gives the findings of a firmware with no name to this one.
  void name_firmware(const std::string& identity);

 private:
  void update(Entry& known, Finding finding);
  void decide(Entry& known);
  Path save(Entry& known);

  CampaignStore& store_;
  Hooks hooks_;
  std::list<Entry> entries_;
  std::map<std::pair<std::string, std::string>, Entry*> by_name_;  ///< firmware and signature
  std::vector<Entry*> open_;
};

}  // namespace feeler
