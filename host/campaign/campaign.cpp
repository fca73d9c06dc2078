#include "host/campaign/campaign.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/printable.hpp"
#include "host/store/learned.hpp"

namespace feeler {
namespace {

constexpr Duration checkpoint_interval = 3s;
constexpr Duration supervision_interval = 100ms;

}  // namespace

Campaign::Campaign(Clock& clock, CampaignStore& store, CampaignOptions options)
    : rack_(clock, store, std::move(options)), roster_(read_roster(store)) {}

void Campaign::add_board(DeviceConfig config) { rack_.stations.emplace_back(rack_, std::move(config)); }

void Campaign::stop() {
  rack_.is_stopped = true;
  rack_.work_changed.notify();
  rack_.boards_changed.notify();
}

void Campaign::run() {
  std::exception_ptr failure;
  std::vector<Task> tasks;
  const auto close = [&] {
    tasks.clear();
    rack_.casebook.review(/*closing=*/true);
    checkpoint();
  };
  try {
    for (Station& station : rack_.stations) {
      tasks.push_back(rack_.clock.spawn([&] {
        try {
          station.run();
        } catch (const std::exception&) {
          if (!failure) failure = std::current_exception();
          station.retire();
          stop();
        }
      }));
    }
    supervise();
  } catch (...) {
    close();
    throw;
  }
  close();
  if (failure) std::rethrow_exception(failure);
}

void Campaign::supervise() {
  Clock& clock = rack_.clock;
  Time next_checkpoint = clock.now();
  Time last_had_board = clock.now();
  for (;; rack_.boards_changed.wait_until(clock.now() + supervision_interval)) {
    rack_.casebook.review();
    const Time now = clock.now();
    if (rack_.has_useful_board()) last_had_board = now;
    const bool is_over = rack_.is_ending() || now - last_had_board > rack_.patience() || rack_.has_failed();
    if (is_over && is_at_rest()) break;
    if (strategy() != nullptr && clock.now() >= next_checkpoint) {
      checkpoint();
      next_checkpoint = clock.now() + checkpoint_interval;
    }
  }
  const bool has_no_board = std::ranges::all_of(
      rack_.stations, [](const Station& station) { return station.trouble().has_value(); });
  if (has_no_board || !rack_.is_ending()) fail_without_boards();
}

bool Campaign::is_at_rest() {
  return std::ranges::none_of(rack_.stations, [&](const Station& station) {
    if (station.is_in_recovery_step()) return true;
    if (!station.is_up() || !rack_.is_ending()) return false;
    return station.state() == Station::State::working ||
           rack_.casebook.case_for(station.firmware()->identity, station.name()) != nullptr;
  });
}

void Campaign::fail_without_boards() const {
  const auto& stations = rack_.stations;
  const auto troubled =
      std::ranges::find_if(stations, [](const Station& station) { return station.trouble().has_value(); });
  if (troubled == stations.end()) return;  // those that had anything to search have finished
  const Station& first = *troubled;
  std::string text = stations.size() == 1 ? first.trouble()->what() : "no board is left:";
  for (const Station& station : stations) {
    if (stations.size() > 1 && station.trouble())
      text += fmt::format("\n  {}: {}", printable_name(station.name()), station.trouble()->what());
  }
  if (first.trouble()->status() == ExitStatus::usage) throw UsageError(text, "");
  throw LinkError(text, "");
}

const Strategy* Campaign::strategy() const {
  const Strategy* chosen = nullptr;
  for (const Firmware& firmware : rack_.firmwares) {
    if (firmware.strategy && (chosen == nullptr || firmware.is_main)) chosen = firmware.strategy.get();
  }
  return chosen;
}

bool Campaign::is_current(const std::string& firmware) const {
  const auto runs_elsewhere = [&](const BoardRecord& board) {
    return !board.host.empty() && board.firmware == firmware;
  };
  return std::ranges::count(rack_.firmwares, firmware, &Firmware::identity) != 0 ||
         (rack_.options.is_shared && std::ranges::any_of(roster_, runs_elsewhere));
}

CampaignStatus Campaign::status() const {
  const Ledger& ledger = rack_.ledger;
  CampaignStatus status{.run_time = ledger.run_time(), .run_executions = ledger.run_executions()};
  for (const Station& station : rack_.stations) status.boards.push_back(station.status());
  status.totals = ledger.totals(status.boards);
  for (const Firmware& firmware : rack_.firmwares) {
    if (firmware.strategy) status.totals.states += firmware.strategy->progress().states;
  }
  for (const Casebook::Entry& known : rack_.casebook.cases()) {
    const Finding& finding = known.finding;
    if (!finding.confirmed || known.is_pending || !is_current(finding.firmware)) continue;
    ++(finding.fault.outcome() == Outcome::hang ? status.totals.hangs : status.totals.crashes);
  }
  if (strategy() != nullptr) status.prefix = strategy()->progress().prefix;
  status.last_valid = ledger.last_valid();
  const CampaignLimits& limits = rack_.options.limits;
  if (limits.time) status.time_left = std::max<Duration>(*limits.time - status.run_time, 0s);
  if (limits.runs) status.runs_left = *limits.runs - std::min(*limits.runs, status.run_executions);
  return status;
}

Roster Campaign::own_boards() const {
  Roster boards;
  std::ranges::copy_if(roster_, std::back_inserter(boards),
                       [](const BoardRecord& board) { return board.host.empty(); });
  for (const Station& station : rack_.stations) {
    const BoardStatus now = station.status();
    const auto earlier = std::ranges::find(boards, now.name, &BoardRecord::name);
    BoardRecord& board =
        earlier != boards.end() ? *earlier : boards.emplace_back(BoardRecord{.name = now.name});
    if (now.is_up || now.executions != 0) board.firmware = now.firmware;
    board.trouble = station.trouble() ? station.trouble()->what() : "";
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
  if (strategy() == nullptr) return;
  CampaignStore& store = rack_.store;
  const bool was_full = store.is_full_of_valid();
  for (const Firmware& firmware : rack_.firmwares) {
    if (!firmware.strategy) continue;
    store.set_value(firmware.search_key(), firmware.strategy->save());
    store.set_value("learned" + firmware.suffix(), encode_learned(firmware.strategy->learned()));
    if (const auto* map = firmware.strategy->diagnostic_map())
      store.set_value("diagnostic-map" + firmware.suffix(), encode_map(*map));
    if (firmware.is_main) store.set_value("firmware", firmware.identity);
  }
  Roster roster = own_boards();
  std::ranges::copy_if(roster_, std::back_inserter(roster),
                       [](const BoardRecord& board) { return !board.host.empty(); });
  store.set_value("roster", encode_roster(roster));
  std::set<std::string> in_use;
  for (const BoardRecord& board : roster) {
    if (is_current(board.firmware)) in_use.insert(board.firmware);
  }
  store.set_list("firmware-in-use", {in_use.begin(), in_use.end()});
  rack_.casebook.save_hits();
  rack_.ledger.checkpoint(status().totals);
  if (!was_full && store.is_full_of_valid()) {
    rack_.options.on_note(
        "valid inputs fill 1 GiB of campaign.db; from now on only those for the queue are kept");
  }
}

}  // namespace feeler
