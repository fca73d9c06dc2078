// Reads a campaign folder, also while a campaign is writing to it. All throws UsageError.
#pragma once

#include "host/core/finding.hpp"
#include "host/store/database.hpp"
#include "host/store/keys.hpp"
#include "host/store/totals.hpp"

namespace feeler {

inline constexpr std::int64_t campaign_format_version = 1;

struct StoredFinding {
  Finding finding;
  /// Its file or folder, relative to the campaign's.
  Path entry;
};

struct QueueEntry {
  Case content;
  Duration found_after{};
  Path entry;
};

class CampaignReader {
 public:
  explicit CampaignReader(const Path& folder);

  const Path& folder() const { return folder_; }

  std::optional<Bytes> get(const key::Text& key) const;
  std::optional<std::uint64_t> get(const key::Number& key) const;
  std::vector<Bytes> get(const key::List& key) const;

  Totals totals() const;
  /// Oldest first. Each has no counters.
  std::vector<Totals> progress() const;

  /// Oldest first, confirmed or not.
  std::vector<StoredFinding> findings() const;
  /// Each further firmware of a rack has a queue in a folder of its own. "" gives them all.
  std::vector<QueueEntry> queue(const std::string& folder = "queue") const;
  /// Every valid input that was kept, in the order found. An input may come more than once.
  void for_each_valid(const std::function<void(const Input&)>& take) const;

 protected:
  CampaignReader(Path folder, Database database);
  /// Throws unless this is a campaign that this version can read.
  void check_format() const;

  Path folder_;
  Database database_;
};

/// Throws the error for a campaign whose database "is missing" or "is empty".
[[noreturn]] void refuse_lost_database(const Path& folder, std::string_view how);

/// Marks campaign.db as ours: "feel".
inline constexpr std::int64_t campaign_application_id = 0x6665656c;

}  // namespace feeler
