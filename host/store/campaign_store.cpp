#include "host/store/campaign_store.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "host/store/entries.hpp"

namespace feeler {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t most_valid_bytes = 1 << 30;
constexpr std::size_t valid_record_weight = 8 << 20;

constexpr const char* set_named = "INSERT OR REPLACE INTO named VALUES (CAST(? AS TEXT), ?)";

std::int64_t number(std::uint64_t value) { return static_cast<std::int64_t>(value); }

/// queue/ holds raw files, as AFL++ expects, so an entry with a set-up is kept whole in sequences/ too.
Path sequence_of(const Path& entry) {
  const std::string suffix = entry.parent_path().native().substr(
      std::min(entry.parent_path().native().size(), std::size("queue") - 1));
  return Path("sequences" + suffix) / (entry.filename().native() + ".seq");
}

bool holds_entries(const Path& folder) {
  return std::ranges::any_of(std::array{"queue", "crashes", "hangs", "unconfirmed"}, [&](const char* name) {
    std::error_code missing;
    return fs::directory_iterator(folder / name, missing) != fs::directory_iterator();
  });
}

const char* folder_for(const Finding& finding) {
  if (!finding.confirmed) return "unconfirmed";
  return finding.fault.outcome() == Outcome::hang ? "hangs" : "crashes";
}

}  // namespace

struct CampaignStore::Opened {
  Path folder;
  Descriptor lock;
  Database database;
};

CampaignStore::Opened CampaignStore::lock_and_open(const Path& folder) {
  make_folders(folder);
  Descriptor lock(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (lock && ::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw UsageError(fmt::format("another feeler is running the campaign in {}", folder.string()),
                     "stop it first, or choose another folder with -o");
  }
  std::error_code ignored;
  // Before SQLite sees it, which would make a new one and drop its log.
  const bool has_database = fs::exists(folder / "campaign.db", ignored);
  if (has_database && fs::file_size(folder / "campaign.db", ignored) == 0 && holds_entries(folder))
    refuse_lost_database(folder, "is empty");
  if (!has_database && holds_entries(folder)) refuse_lost_database(folder, "is missing");
  std::error_code unreadable;
  if (!has_database && !fs::is_empty(folder, unreadable)) {
    if (unreadable)
      throw UsageError(fmt::format("cannot read {}: {}", folder.string(), unreadable.message()), "");
    throw UsageError(fmt::format("{} is not empty, and is not a campaign", folder.string()),
                     "choose a new folder with -o; to start from the files in this one, give it to -i");
  }
  return {folder, std::move(lock), Database(folder / "campaign.db", Database::Access::write)};
}

CampaignStore::CampaignStore(const Path& folder) : CampaignStore(lock_and_open(folder)) {}

CampaignStore::CampaignStore(Opened opened)
    : CampaignReader(std::move(opened.folder), std::move(opened.database)), lock_(std::move(opened.lock)) {
  if (database_.integer("SELECT count(*) FROM sqlite_master") == 0) {
    if (holds_entries(folder_)) refuse_lost_database(folder_, "is empty");
    create_tables();
  }
  check_format();
  database_.script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
  is_new_ = database_.integer("SELECT count(*) FROM progress") == 0;
  valid_bytes_ = static_cast<std::uint64_t>(database_.integer("SELECT sum(length(record)) FROM valid"));
  restore_files();
  for (const Totals& earlier : progress()) afl_stats_.observe(earlier);
}

// Findings and inputs are the user's data, which every later version must open; their records follow
// records.fbs. `findings` has a row for each signature and firmware, `queue` one for each entry, with its
// set-up in `context`. `valid` packs every valid input in batches, `progress` has the totals over time,
// `counters` the latest counts, and `named` what keys.hpp lists.
void CampaignStore::create_tables() {
  database_.transaction([&] {
    database_.script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                                 campaign_application_id, campaign_format_version)
                         .c_str());
    database_.script(R"(
      CREATE TABLE named (name TEXT PRIMARY KEY, value BLOB NOT NULL);
      CREATE TABLE findings (id INTEGER PRIMARY KEY, signature TEXT NOT NULL, firmware BLOB NOT NULL,
                             entry TEXT NOT NULL, record BLOB NOT NULL, UNIQUE (signature, firmware));
      CREATE TABLE queue (id INTEGER PRIMARY KEY, entry TEXT NOT NULL, context BLOB NOT NULL,
                          input BLOB NOT NULL, found_after_ms INTEGER NOT NULL);
      CREATE TABLE valid (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
      CREATE TABLE progress (id INTEGER PRIMARY KEY, elapsed_ms INTEGER, executions INTEGER, valid INTEGER,
                             queue INTEGER, states INTEGER, crashes INTEGER, hangs INTEGER);
      CREATE TABLE counters (is_fault INTEGER, name TEXT, count INTEGER, PRIMARY KEY (is_fault, name));
    )");
  });
}

void CampaignStore::restore_files() {
  for (const char* name : {"queue", "crashes", "hangs"}) make_folders(folder_ / name);
  const auto restore = [&](const Path& entry, const Sequence& steps) {
    // A campaign may come from someone else, and must not write outside its folder.
    const Path path = folder_ / entry.parent_path().filename() / entry.filename();
    if (entry.parent_path().filename() == ".." || !entry.filename().native().starts_with("id:") ||
        is_intact(path, steps))
      return;
    fs::remove_all(path);
    make_folders(path.parent_path());
    write_entry(path, steps, staging());
  };
  for (const StoredFinding& stored : findings()) restore(stored.entry, stored.finding.reproducer.messages());
  for (const QueueEntry& entry : queue("")) {
    queued_.insert(entry.content.hash(stable_hash(entry.entry.parent_path().native())));
    ++queue_sizes_[entry.entry.parent_path()];
    restore(entry.entry, entry.content.inputs);
    if (!entry.content.setup.empty()) restore(sequence_of(entry.entry), entry.content.messages());
  }
}

/// No id is used twice, even after its finding has moved. Older campaigns have no counter.
std::uint64_t CampaignStore::take_finding_id(const std::string& kind) {
  const std::uint64_t after_highest = database_.integer(
      "SELECT max(CAST(substr(entry, instr(entry, 'id:') + 3) AS INTEGER)) + 1 FROM findings "
      "WHERE entry LIKE CAST(? AS TEXT)",
      {kind + "/%"});
  const std::uint64_t id = std::max(get(key::next_id(kind)).value_or(0), after_highest);
  database_.run(set_named, {key::next_id(kind).name, std::to_string(id + 1)});
  return id;
}

void CampaignStore::remove_entry(const Path& entry) {
  const Path kind = entry.parent_path();
  std::error_code ignored;
  if ((kind == "unconfirmed" || kind == "crashes" || kind == "hangs") &&
      entry.filename().native().starts_with("id:"))
    fs::remove_all(folder_ / entry, ignored);
}

// The file goes first: if the run ends in between, it is written again.
void CampaignStore::remove_finding(const Finding& finding) {
  const std::vector<Database::Value> name{finding.signature, finding.firmware};
  database_.run("SELECT entry FROM findings WHERE signature = CAST(? AS TEXT) AND firmware = ?", name,
                [&](const Database::Row& row) { remove_entry(row.bytes(0)); });
  database_.run("DELETE FROM findings WHERE signature = CAST(? AS TEXT) AND firmware = ?", name);
  std::error_code not_empty;
  fs::remove(folder_ / "unconfirmed", not_empty);
}

/// SQLite goes on writing to a file that has been deleted, and all of that would be lost.
void CampaignStore::check_database() {
  if (loss_) throw UsageError(*loss_);
  const Path path = folder_ / "campaign.db";
  std::error_code error;
  if (fs::file_size(path, error) == 0) refuse_lost_database(folder_, "was emptied while the campaign ran");
  if (!database_.has_moved()) return;
  if (fs::exists(path, error) || !fs::exists(folder_, error))
    refuse_lost_database(folder_, "was replaced or moved while the campaign ran");
  for (const char* log : {"-wal", "-shm"}) fs::remove(path.native() + log, error);
  database_.run("VACUUM INTO CAST(? AS TEXT)", {fs::absolute(path).native()});
  loss_.emplace(path.string() + " was deleted while the campaign ran, and has been written again",
                "run the same command to go on");
  throw UsageError(*loss_);
}

Path CampaignStore::put_finding(const Finding& finding, std::uint64_t executions) {
  const std::string kind = folder_for(finding);
  Path before;
  Sequence steps_before;
  database_.run("SELECT entry, record FROM findings WHERE signature = CAST(? AS TEXT) AND firmware = ?",
                {finding.signature, finding.firmware}, [&](const Database::Row& row) {
                  before = row.bytes(0);
                  steps_before = decode_finding(row.bytes(1)).value_or(Finding{}).reproducer.messages();
                });
  const Sequence steps = finding.reproducer.messages();
  const bool stays_in_folder = before.parent_path() == kind;
  const bool moves = !stays_in_folder || steps != steps_before;
  Path entry = before;
  if (stays_in_folder && moves && before.filename().native().starts_with("id:")) {
    entry.replace_extension(steps.size() == 1 ? "" : ".seq");
  } else if (moves) {
    entry =
        fmt::format("{}/id:{:06},sig:{},time:{},execs:{}{}", kind, take_finding_id(kind), finding.signature,
                    finding.found_after / 1ms, executions, steps.size() == 1 ? "" : ".seq");
  }
  database_.run(
      "INSERT INTO findings (signature, firmware, entry, record) VALUES (CAST(? AS TEXT), ?, CAST(? AS "
      "TEXT), ?) "
      "ON CONFLICT (signature, firmware) DO UPDATE SET entry = excluded.entry, record = excluded.record",
      {finding.signature, finding.firmware, entry.native(), encode_finding(finding)});
  if (moves) {
    make_folders(folder_ / kind);
    remove_entry(before);
    write_entry(folder_ / entry, steps, staging());
  }
  return entry;
}

void CampaignStore::put(const key::List& key, const std::vector<Bytes>& list) {
  values_.erase(key.name);
  database_.run(set_named, {key.name, encode_inputs(list)});
}

void CampaignStore::name_firmware(const std::string& identity) {
  database_.transaction([&] {
    for (StoredFinding& stored : findings()) {
      if (!stored.finding.firmware.empty()) continue;
      stored.finding.firmware = identity;
      database_.run("UPDATE OR IGNORE findings SET firmware = ?, record = ? WHERE entry = CAST(? AS TEXT)",
                    {identity, encode_finding(stored.finding), stored.entry.native()});
    }
    database_.run(set_named, {key::firmware.name, identity});
  });
}

bool CampaignStore::add_to_queue(const Case& valid, const Totals& now, const std::string& folder) {
  if (!queued_.insert(valid.hash(stable_hash(folder))).second) return false;
  const std::size_t id = queue_sizes_[folder]++;
  if (id == 0) make_folders(folder_ / folder);
  new_entries_.push_back(
      {valid, now.elapsed,
       fmt::format("{}/id:{:06},time:{},execs:{}", folder, id, now.elapsed / 1ms, now.executions)});
  return true;
}

bool CampaignStore::is_full_of_valid() const { return valid_bytes_ >= most_valid_bytes; }

void CampaignStore::add_valid(ByteView input) {
  if (is_full_of_valid()) return;
  valid_.add(input);
  if (valid_.weight() >= valid_record_weight) valid_records_.push_back(valid_.finish());
}

void CampaignStore::checkpoint(const Totals& totals) {
  std::vector<Bytes> rules;
  const auto millionths = [](double share) { return std::to_string(std::lround(share * 1e6)); };
  for (const SkipRuleTotals& rule : totals.skip_rules)
    rules.insert(rules.end(),
                 {rule.pattern, rule.cause, millionths(rule.input_share), millionths(rule.time_share)});
  set(key::skip_rules, rules);
  if (valid_.weight() != 0) valid_records_.push_back(valid_.finish());
  // Samples thin out as the campaign ages. Between them, the last row is replaced each time.
  const bool is_sample = !last_sample_ || totals.elapsed - *last_sample_ >= totals.elapsed / 500;
  database_.transaction([&] {
    for (const auto& [name, value] : values_) {
      database_.run(set_named, {name, value});
    }
    for (const QueueEntry& entry : new_entries_) {
      database_.run(
          "INSERT INTO queue (entry, context, input, found_after_ms) VALUES (CAST(? AS TEXT), ?, ?, ?)",
          {entry.entry.native(), encode_inputs(entry.content.setup), entry.content.input(),
           entry.found_after / 1ms});
    }
    for (const Bytes& record : valid_records_)
      database_.run("INSERT INTO valid (record) VALUES (?)", {record});
    write_progress(totals);
  });
  last_row_is_provisional_ = !is_sample;
  if (is_sample) last_sample_ = totals.elapsed;
  values_.clear();
  for (const Bytes& record : std::exchange(valid_records_, {})) valid_bytes_ += record.size();

  // Not flushed one by one, which would hold the search up: the database has them.
  for (const QueueEntry& entry : std::exchange(new_entries_, {})) {
    if (!entry.content.setup.empty()) {
      make_folders((folder_ / sequence_of(entry.entry)).parent_path());
      write_entry(folder_ / sequence_of(entry.entry), entry.content.messages(), staging());
    }
    write_file(staging(), entry.content.input());
    fs::rename(staging(), folder_ / entry.entry);
  }
  check_database();
  afl_stats_.write(totals, is_sample);
}

void CampaignStore::write_progress(const Totals& totals) {
  if (last_row_is_provisional_)
    database_.run("DELETE FROM progress WHERE id = (SELECT max(id) FROM progress)");
  database_.run("INSERT INTO progress VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                {totals.elapsed / 1ms, number(totals.executions), number(totals.valid), number(totals.queue),
                 number(totals.states), number(totals.crashes), number(totals.hangs)});
  for (const std::int64_t is_fault : {0, 1}) {
    for (const auto& [name, count] : is_fault != 0 ? totals.link_faults : totals.counters) {
      database_.run("INSERT OR REPLACE INTO counters VALUES (?, CAST(? AS TEXT), ?)",
                    {is_fault, name, number(count)});
    }
  }
}

}  // namespace feeler
