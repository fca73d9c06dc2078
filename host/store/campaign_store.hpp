// Writes a campaign folder. campaign.db is the truth; the files beside it are written after it, and
// written again on opening if they are missing or blank. All throws UsageError.
#pragma once

#include <unordered_set>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "host/store/afl_stats.hpp"
#include "host/store/campaign_reader.hpp"
#include "host/store/records.hpp"

namespace feeler {

class CampaignStore : public CampaignReader {
 public:
  /// Opens a campaign, or starts one in a folder that is missing or empty. Refuses any other
  /// folder, and a campaign that is running.
  explicit CampaignStore(const Path& folder);

  bool is_new() const { return is_new_; }

  /// On the disk when it returns. A finding with the same signature and firmware is replaced.
  /// Returns its entry.
  Path put_finding(const Finding& finding, std::uint64_t executions);
  void put(const key::List& key, const std::vector<Bytes>& list);
  /// Gives the findings of a firmware with no name to this one.
  void name_firmware(const std::string& identity);

  void remove_finding(const Finding& finding);

  // These reach the disk with the next checkpoint.

  void set(const key::Text& key, Bytes value) { values_[key.name] = std::move(value); }
  void set(const key::Number& key, std::uint64_t value) { values_[key.name] = std::to_string(value); }
  void set(const key::List& key, const std::vector<Bytes>& list) { values_[key.name] = encode_inputs(list); }
  /// False if the queue has it already.
  bool add_to_queue(const Case& valid, const Totals& now, const std::string& folder = "queue");
  void add_valid(ByteView input);

  void checkpoint(const Totals& totals);

  std::uint64_t queue_size() const { return queued_.size(); }
  /// Whether valid inputs outside the queue are no longer kept, since they fill a gibibyte.
  bool is_full_of_valid() const;

 private:
  struct Opened;
  explicit CampaignStore(Opened opened);
  static Opened lock_and_open(const Path& folder);
  void create_tables();
  void restore_files();
  void remove_entry(const Path& entry);
  void check_database();
  std::uint64_t take_finding_id(const std::string& kind);
  void write_progress(const Totals& totals);
  Path staging() const { return folder_ / ".staging"; }

  Descriptor lock_;
  AflStats afl_stats_{folder_};
  bool is_new_ = false;
  std::optional<UsageError> loss_;  ///< once the database has been written again
  std::map<std::string, Bytes> values_;
  std::unordered_set<std::uint64_t> queued_;
  std::map<std::string, std::size_t> queue_sizes_;  ///< by folder
  std::vector<QueueEntry> new_entries_;
  InputPacker valid_;
  std::vector<Bytes> valid_records_;
  std::uint64_t valid_bytes_ = 0;
  std::optional<Duration> last_sample_;
  bool last_row_is_provisional_ = false;
};

}  // namespace feeler
