#include "host/store/campaign_reader.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/words.hpp"
#include "host/store/records.hpp"

namespace feeler {
namespace {

using Row = Database::Row;

Database open_existing(const Path& folder) {
  std::error_code ignored;
  if (!std::filesystem::exists(folder / "campaign.db", ignored)) {
    throw UsageError(fmt::format("{} is not a campaign: it has no campaign.db", folder.string()),
                     "give the folder that `feeler fuzz -o` wrote");
  }
  if (std::filesystem::file_size(folder / "campaign.db", ignored) == 0)
    refuse_lost_database(folder, "is empty");
  return {folder / "campaign.db", Database::Access::read};
}

template <class Value>
Value intact(std::optional<Value> value, const Path& folder) {
  if (!value) {
    throw UsageError(
        fmt::format("{}: a record in campaign.db is damaged", folder.string()),
        "start a new campaign with -i on this one's queue/; crashes/ and hangs/ hold its findings");
  }
  return std::move(*value);
}

constexpr const char* select_progress =
    "SELECT elapsed_ms, executions, valid, queue, states, crashes, hangs FROM progress ORDER BY id ";

Totals totals_of(const Row& row) {
  return {std::chrono::milliseconds(row.integer(0)),
          row.count(1),
          row.count(2),
          row.count(3),
          row.count(4),
          row.count(5),
          row.count(6)};
}

}  // namespace

void refuse_lost_database(const Path& folder, std::string_view how) {
  throw UsageError(
      fmt::format("{} {}, and nothing beside it has been changed", (folder / "campaign.db").string(), how),
      fmt::format("restore it from a backup, or start a new campaign in another folder with -i {}; "
                  "crashes/ and hangs/ still hold the findings",
                  (folder / "queue").string()));
}

key::List key::site_of(const Finding& finding) {
  return {fmt::format("site-{:016x}-{:x}-{:x}", stable_hash(finding.firmware), finding.fault.pc.value_or(0),
                      finding.fault.lr.value_or(0))};
}

CampaignReader::CampaignReader(const Path& folder) : CampaignReader(folder, open_existing(folder)) {
  check_format();
}

CampaignReader::CampaignReader(Path folder, Database database)
    : folder_(std::move(folder)), database_(std::move(database)) {}

void CampaignReader::check_format() const {
  if (database_.integer("PRAGMA application_id") != campaign_application_id) {
    throw UsageError(fmt::format("{} is not a campaign: its campaign.db is not feeler's", folder_.string()),
                     "choose another folder");
  }
  if (const auto version = database_.integer("PRAGMA user_version"); version > campaign_format_version) {
    throw UsageError(fmt::format("{} is a campaign of format {}, and this feeler reads format {}",
                                 folder_.string(), version, campaign_format_version),
                     "install a newer feeler");
  }
}

std::optional<Bytes> CampaignReader::get(const key::Text& key) const {
  std::optional<Bytes> value;
  database_.run("SELECT value FROM named WHERE name = CAST(? AS TEXT)", {key.name},
                [&](const Row& row) { value = row.bytes(0); });
  return value;
}

std::optional<std::uint64_t> CampaignReader::get(const key::Number& key) const {
  return parse_integer(get(key::Text{key.name}).value_or(""));
}

std::vector<Bytes> CampaignReader::get(const key::List& key) const {
  const auto bytes = get(key::Text{key.name});
  return bytes ? intact(decode_inputs(*bytes), folder_) : std::vector<Input>{};
}

Totals CampaignReader::totals() const {
  Totals totals;
  database_.run((std::string(select_progress) + "DESC LIMIT 1").c_str(), {},
                [&](const Row& row) { totals = totals_of(row); });
  database_.run("SELECT is_fault, name, count FROM counters", {}, [&](const Row& row) {
    (row.integer(0) != 0 ? totals.link_faults : totals.counters)[row.bytes(1)] = row.count(2);
  });
  const std::vector<Bytes> fields = get(key::skip_rules);
  const auto share = [&](std::size_t at) {
    return static_cast<double>(parse_integer(fields[at]).value_or(0)) / 1e6;
  };
  for (std::size_t at = 0; at + 4 <= fields.size(); at += 4)
    totals.skip_rules.push_back({fields[at], fields[at + 1], share(at + 2), share(at + 3)});
  return totals;
}

std::vector<Totals> CampaignReader::progress() const {
  std::vector<Totals> samples;
  database_.run(select_progress, {}, [&](const Row& row) { samples.push_back(totals_of(row)); });
  return samples;
}

std::vector<StoredFinding> CampaignReader::findings() const {
  std::vector<StoredFinding> all;
  database_.run("SELECT record, entry FROM findings ORDER BY id", {}, [&](const Row& row) {
    all.push_back({intact(decode_finding(row.bytes(0)), folder_), row.bytes(1)});
  });
  return all;
}

std::vector<QueueEntry> CampaignReader::queue(const std::string& folder) const {
  std::vector<QueueEntry> all;
  database_.run("SELECT context, input, found_after_ms, entry FROM queue ORDER BY id", {},
                [&](const Row& row) {
                  if (!folder.empty() && !row.bytes(3).starts_with(folder + "/")) return;
                  all.push_back({{intact(decode_inputs(row.bytes(0)), folder_), row.bytes(1)},
                                 std::chrono::milliseconds(row.integer(2)),
                                 row.bytes(3)});
                });
  return all;
}

void CampaignReader::for_each_valid(const std::function<void(const Input&)>& take) const {
  database_.run("SELECT record FROM valid ORDER BY id", {}, [&](const Row& row) {
    for (const Input& input : intact(decode_inputs(row.bytes(0)), folder_)) take(input);
  });
}

}  // namespace feeler
