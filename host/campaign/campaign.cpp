#include "host/campaign/campaign.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/printable.hpp"
#include "host/campaign/progress_watch.hpp"
#include "host/store/learned.hpp"
#include "host/store/obstacles.hpp"

namespace feeler {
namespace {

constexpr Duration checkpoint_interval = 3s;
constexpr Duration supervision_interval = 100ms;

}  // namespace

Campaign::Campaign(Clock& clock, CampaignStore& store, CampaignOptions options)
    : clock_(clock), store_(store), options_(std::move(options)), roster_(read_roster(store)) {
  options_.search.merge_with(store);
  guard_record_->sent = decode_counts(store.get(key::requests_sent));
  for (const Bytes& step : store.get(key::given_steps)) guard_record_->given.insert(step);
  guard_record_->on_count = [this](bool has_budget) {
    if (has_budget) store_.put(key::requests_sent, encode_counts(guard_record_->sent));
  };
}

void Campaign::add_board(DeviceConfig config) {
  std::set<Bytes>& given = guard_record_->given;
  given.insert(config.wear.record->given.begin(), config.wear.record->given.end());
  if (!given.empty()) store_.put(key::given_steps, {given.begin(), given.end()});
  config.wear.record = guard_record_;
  expect_return(config);
  rack_.add_board(pool_.add(std::move(config)));
}

/// A board that worked until the last run ended may still be booting, or be busy with that run's inputs.
void Campaign::expect_return(DeviceConfig& config) const {
  const auto was_working = [&](const BoardRecord& board) {
    return board.host.empty() && board.name == config.name && board.trouble.empty();
  };
  const bool was_busy = std::ranges::count(store_.get(key::busy_boards), config.name) != 0;
  if (!was_busy && std::ranges::none_of(roster_, was_working)) return;
  config.return_time = config.boot_time + (was_busy ? config.longest_busy_time() : 0s);
  config.on_absence = [this, name = config.name, time = config.return_time](const LinkError& error) {
    note(fmt::format("waiting up to {} for {}, which worked in the last run: {}", format_duration(time),
                     printable_name(name), error.what()));
  };
}

void Campaign::run() {
  std::exception_ptr failure;
  pool_.start(rack_);
  try {
    supervise();
    for (const BoardWorker& worker : rack_.workers()) worker.save_silence();
  } catch (...) {
    failure = std::current_exception();
  }
  pool_.cancel();
  close_findings();
  checkpoint();
  if (!failure) failure = pool_.failure();
  if (failure) std::rethrow_exception(failure);
}

void Campaign::share(const std::function<void(const std::string&, const Case&)>& take) {
  const auto take_queue = [&](const FirmwareSearch& firmware) {
    for (const QueueEntry& entry : store_.queue(firmware.queue_folder()))
      take(firmware.identity, entry.content);
  };
  if (const auto identity = store_.get(key::firmware)) take_queue({.identity = *identity, .is_main = true});
  for (const std::string& identity : store_.get(key::other_firmware)) take_queue({.identity = identity});
  options_.on_queued = take;
  options_.is_shared = true;
}

std::map<std::string, Strategy*> Campaign::searches() const {
  std::map<std::string, Strategy*> started;
  for (const FirmwareSearch& firmware : rack_.firmwares()) {
    if (firmware.strategy) started[firmware.identity] = firmware.strategy.get();
  }
  return started;
}

void Campaign::supervise() {
  Time next_checkpoint = clock_.now();
  Time last_had_board = clock_.now(), next_look = clock_.now();
  ProgressWatch watch;
  for (;; rack_.wait_for_board_change(clock_.now() + supervision_interval)) {
    if (pool_.failure() && !rack_.is_stopped()) stop();
    rack_.findings().review();
    const Time now = clock_.now();
    if (rack_.has_useful_board()) last_had_board = now;
    const bool is_over = rack_.is_ending() || now - last_had_board > rack_.patience() || rack_.has_failed();
    if (is_over && is_at_rest()) break;
    if (now >= next_look) {
      if (const auto text = watch.look(status(), now); text && !rack_.is_ending()) note(*text);
      next_look = now + checkpoint_interval;
    }
    if (strategy() != nullptr && clock_.now() >= next_checkpoint) {
      checkpoint();
      next_checkpoint = clock_.now() + checkpoint_interval;
    }
  }
  const bool has_no_board = std::ranges::all_of(
      rack_.workers(), [](const BoardWorker& worker) { return worker.trouble().has_value(); });
  if (has_no_board || !rack_.is_ending()) fail_without_boards();
}

bool Campaign::is_at_rest() {
  return std::ranges::none_of(rack_.workers(), [&](const BoardWorker& worker) {
    if (worker.is_running_command()) return true;
    if (!worker.is_up() || !rack_.is_ending() || rack_.must_stop_now()) return false;
    return worker.state() == BoardWorker::State::working ||
           rack_.findings().next_for(worker.firmware()->identity, worker.name()) != nullptr;
  });
}

void Campaign::fail_without_boards() const {
  const auto& workers = rack_.workers();
  const auto troubled =
      std::ranges::find_if(workers, [](const BoardWorker& worker) { return worker.trouble().has_value(); });
  if (troubled == workers.end()) return;  // those that had anything to search have finished
  const BoardWorker& first = *troubled;
  std::string text = workers.size() == 1 ? first.trouble()->what() : "no board is left:";
  for (const BoardWorker& worker : workers) {
    if (workers.size() > 1 && worker.trouble())
      text += fmt::format("\n  {}: {}", printable_name(worker.name()), worker.trouble()->what());
  }
  if (first.trouble()->status() == ExitStatus::usage) throw UsageError(text, "");
  throw LinkError(text, "");
}

const Strategy* Campaign::strategy() const {
  const Strategy* chosen = nullptr;
  for (const FirmwareSearch& firmware : rack_.firmwares()) {
    if (firmware.strategy && (chosen == nullptr || firmware.is_main)) chosen = firmware.strategy.get();
  }
  return chosen;
}

bool Campaign::is_current(const std::string& firmware) const {
  const auto runs_elsewhere = [&](const BoardRecord& board) {
    return !board.host.empty() && board.firmware == firmware;
  };
  return std::ranges::count(rack_.firmwares(), firmware, &FirmwareSearch::identity) != 0 ||
         (options_.is_shared && std::ranges::any_of(roster_, runs_elsewhere));
}

std::vector<SkipRuleTotals> Campaign::skip_rule_totals() const {
  const auto inputs =
      static_cast<double>(std::max<std::uint64_t>(stats_.run_executions() + stats_.run_skipped(), 1));
  const double time =
      std::max(to_seconds(stats_.run_time()), 1e-3) * static_cast<double>(rack_.workers().size());
  std::vector<SkipRuleTotals> rules;
  for (const FirmwareSearch& firmware : rack_.firmwares()) {
    for (const SkipRule& rule : firmware.known.skip_rules().all()) {
      std::string pattern = rule.pattern.describe();
      for (const Input& step : rule.setup) pattern += ", after " + to_hex(step, " ");
      rules.push_back({pattern, rule.cause, std::min(static_cast<double>(rule.skipped) / inputs, 1.0),
                       to_seconds(rule.time) / time});
    }
  }
  std::ranges::stable_sort(rules, std::greater(),
                           [](const SkipRuleTotals& rule) { return rule.input_share + rule.time_share; });
  return rules;
}

CampaignStatus Campaign::status() const {
  CampaignStatus status{.run_time = stats_.run_time(), .run_executions = stats_.run_executions()};
  for (const BoardWorker& worker : rack_.workers()) status.boards.push_back(worker.status());
  status.totals = stats_.totals(status.boards);
  for (const FirmwareSearch& firmware : rack_.firmwares()) {
    if (firmware.strategy) status.totals.states += firmware.strategy->progress().states;
  }
  for (const FindingRegistry::Entry& known : rack_.findings().entries()) {
    const Finding& finding = known.finding;
    if (!finding.confirmed || known.is_pending || !is_current(finding.firmware)) continue;
    ++(finding.fault.outcome() == Outcome::hang ? status.totals.hangs : status.totals.crashes);
  }
  if (strategy() != nullptr) {
    SearchProgress progress = strategy()->progress();
    status.prefix = std::move(progress.prefix);
    status.obstacles = std::move(progress.obstacles);
  }
  status.totals.skip_rules = skip_rule_totals();
  status.last_valid = stats_.last_valid();
  const CampaignLimits& limits = options_.limits;
  if (limits.time) status.time_left = std::max<Duration>(*limits.time - status.run_time, 0s);
  if (limits.runs) status.runs_left = *limits.runs - std::min(*limits.runs, status.run_executions);
  return status;
}

Roster Campaign::own_boards() const {
  Roster boards;
  std::ranges::copy_if(roster_, std::back_inserter(boards),
                       [](const BoardRecord& board) { return board.host.empty(); });
  for (const BoardWorker& worker : rack_.workers()) {
    const BoardStatus now = worker.status();
    const auto earlier = std::ranges::find(boards, now.name, &BoardRecord::name);
    BoardRecord& board =
        earlier != boards.end() ? *earlier : boards.emplace_back(BoardRecord{.name = now.name});
    if (now.is_up || now.executions != 0) board.firmware = now.firmware;
    board.trouble = worker.trouble() ? worker.trouble()->what() : "";
    board.executions += now.executions;
    board.resets += now.device.resets;
    board.recoveries += now.recoveries;
    board.quarantines += now.quarantines;
  }
  return boards;
}

void Campaign::set_boards_of(const std::string& host, const Roster& boards) {
  std::erase_if(roster_, [&](const BoardRecord& board) { return board.host == host; });
  for (const BoardRecord& board : boards) roster_.emplace_back(board).host = host;
}

void Campaign::checkpoint() {
  std::vector<Bytes> busy;
  for (const BoardWorker& worker : rack_.workers()) {
    if (worker.may_be_sweeping()) busy.push_back(worker.name());
  }
  if (strategy() == nullptr) {
    // A board is calibrated with sweeps before its search starts.
    if (!busy.empty()) store_.put(key::busy_boards, busy);
    return;
  }
  store_.set(key::busy_boards, busy);
  const bool was_full = store_.is_full_of_valid();
  for (const FirmwareSearch& firmware : rack_.firmwares()) {
    if (!firmware.strategy) continue;
    store_.set(key::search(firmware.suffix()), firmware.strategy->save());
    store_.set(key::learned(firmware.suffix()), encode_learned(firmware.strategy->learned()));
    if (const auto* map = firmware.strategy->diagnostic_map())
      store_.set(key::diagnostic_map(firmware.suffix()), encode_map(*map));
    if (firmware.is_main) store_.set(key::firmware, firmware.identity);
  }
  Roster roster = own_boards();
  std::ranges::copy_if(roster_, std::back_inserter(roster),
                       [](const BoardRecord& board) { return !board.host.empty(); });
  store_.set(key::roster, encode_roster(roster));
  std::set<std::string> in_use;
  for (const BoardRecord& board : roster) {
    if (is_current(board.firmware)) in_use.insert(board.firmware);
  }
  store_.set(key::firmware_in_use, {in_use.begin(), in_use.end()});
  if (!requests_sent().empty()) store_.set(key::requests_sent, encode_counts(requests_sent()));
  rack_.findings().save_hits();
  const CampaignStatus now = status();
  store_.set(key::obstacles, encode_obstacles(now.obstacles));
  stats_.checkpoint(now.totals);
  if (!was_full && store_.is_full_of_valid()) {
    note("valid inputs fill 1 GiB of campaign.db; from now on only those for the queue are kept");
  }
}

}  // namespace feeler
