// Joins a campaign with those of other hosts, through a journal.
//
// The campaign folder is the outbox. A host reads the whole journal, and then appends whatever it
// holds that is not in there. So nothing is lost when a host or the server stops at any moment, or
// even when the server loses its data.
#pragma once

#include <unordered_set>

#include "host/campaign/campaign.hpp"
#include "host/share/journal.hpp"
#include "host/share/message.hpp"

namespace feeler {

class Sharing {
 public:
  /// Before the campaign runs. `machine` starts this host's name, if the campaign has none yet.
  Sharing(Campaign& campaign, std::unique_ptr<Journal> journal, const std::string& machine);

  /// Runs beside the campaign until finish(). Throws UsageError only if the server turns the very
  /// first attempt down: later, nobody may be there to mend it.
  void run();
  /// Once the campaign has ended: makes run() exchange what is left, wait a little for hosts that
  /// are ending too, and return.
  void finish();

  const std::string& host() const { return host_; }
  /// For the status screen.
  std::string describe() const;

 private:
  struct Outgoing {
    SharedItem item;
    std::optional<std::uint64_t> key;
  };

  bool try_exchange();
  void forget_what_was_sent();
  bool is_news(std::uint64_t key) const;
  void take(const Journal::Page& page);
  /// These return false for an item that is damaged.
  bool take(const SharedItem& item, const std::string& sender);
  bool take_finding(const SharedItem& item, const std::string& sender);
  bool take_boards(const SharedItem& item, const std::string& sender);
  void deliver();
  std::vector<Outgoing> collect();
  void collect_search(std::vector<Outgoing>& news);
  void send(const std::vector<Outgoing>& news);
  void wind_up();
  std::size_t hosts_that_are(SharedItem::Kind state) const;
  void note(const std::string& text) { campaign_.note(text); }

  Campaign& campaign_;
  Clock& clock_ = campaign_.clock();
  std::unique_ptr<Journal> journal_;
  std::string machine_, host_;
  Signal wake_{clock_};

  std::unordered_set<std::uint64_t> posted_;       ///< items that have been read from the journal
  std::unordered_set<std::uint64_t> sent_keys_;    ///< items appended since the server was last away
  std::unordered_set<std::uint64_t> known_;        ///< items that a search here has found, or been given
  std::unordered_set<std::uint64_t> own_rosters_;  ///< those that this run has sent
  std::size_t known_saved_ = 0;
  std::vector<SharedItem> valid_;                         ///< our queues
  std::map<std::string, std::vector<SharedItem>> inbox_;  ///< by firmware, until its search has started
  std::size_t inbox_weight_ = 0;
  std::map<std::string, SharedItem::Kind> hosts_;  ///< the others, by how they last sent their boards

  Time next_search_news_, next_boards_;
  std::optional<std::uint64_t> posted_boards_;  ///< a hash of our boards' states, as the others know them
  std::optional<std::string> trouble_;
  bool is_first_attempt_ = true, has_caught_up_ = false, is_finishing_ = false;
  std::uint64_t sent_ = 0, received_ = 0, damaged_ = 0;
};

}  // namespace feeler
