#include "host/campaign/rack.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/printable.hpp"
#include "base/words.hpp"
#include "host/search/sequences/sequences.hpp"
#include "host/search/survey/survey.hpp"

namespace feeler {
namespace {

using State = BoardWorker::State;

constexpr std::uint64_t most_unrun_in_a_row = 5'000'000;
/// How long the first boards wait for others: in a new campaign, and for the firmware of an old one.
constexpr Duration wait_for_first = 1s, wait_for_old_firmware = 20s;
constexpr Duration rack_patience = 1h;
constexpr Duration idle_check = 100ms;
/// Once the campaign's time is up, the fault in hand is still made smaller for this long, and confirmed for
/// this long or this many resets.
constexpr Duration time_to_minimise = 4s, time_to_confirm = 16s;
constexpr long resets_to_confirm = 15;

}  // namespace

Rack::Rack(Clock& clock, CampaignStore& store, const CampaignOptions& options, CampaignStats& stats)
    : clock_(clock),
      store_(store),
      options_(options),
      stats_(stats),
      findings_(store, {.has_other_board =
                            [this](const FindingRegistry::Entry& open) { return has_other_board(open); },
                        .now = [this] { return stats_.brief_totals(); },
                        .on_decided = [this](const StoredFinding& found) { announce(found); }}),
      main_identity_(store.get(key::firmware)),
      other_identities_(store.get(key::other_firmware)) {}

bool Rack::give_back(PooledBoard& board, bool is_news) {
  workers_[board.index()].leave();
  work_changed_.notify();
  if (is_news && !has_failed()) {
    note(fmt::format("{} is in quarantine, to be tried again in {}: {}", printable_name(board.name()),
                     format_duration(board.retry_at() - clock_.now()), board.trouble()->what()));
  }
  return true;
}

void Rack::wait_for_work() { work_changed_.wait_until(clock_.now() + idle_check); }

void Rack::stop() {
  stop_by_ = clock_.now() + (stop_by_ ? 0s : time_to_stop);
  work_changed_.notify();
  boards_changed_.notify();
}

bool Rack::is_past_time(Duration margin) const {
  return options_.limits.time && stats_.run_time() > *options_.limits.time + margin;
}

bool Rack::must_hurry() const { return is_stopped() || is_past_time(time_to_minimise); }

bool Rack::must_stop_triage(Duration reset_time) const {
  return must_stop_now() || is_past_time(std::max(time_to_confirm, resets_to_confirm * reset_time));
}

FirmwareSearch* Rack::find_firmware(const std::string& identity) {
  const auto found = std::ranges::find(firmwares_, identity, &FirmwareSearch::identity);
  return found == firmwares_.end() ? nullptr : &*found;
}

FirmwareSearch& Rack::firmware_of(const BoardWorker& worker) {
  const std::string identity = *worker.identity();
  // The first release read no identity from an ECU.
  if (main_identity_ == "" && firmwares_.empty() && !identity.empty() && worker.is_ecu() &&
      !worker.config().firmware) {
    findings_.name_firmware(identity);
    main_identity_ = identity;
  }
  const bool is_main = find_firmware(identity) == nullptr && becomes_main(worker);
  if (FirmwareSearch* known = find_firmware(identity)) {
    if (identity.empty() && has_another_board(worker) && !std::exchange(warned_of_no_name_, true)) {
      note(
          R"(these boards do not name their firmware, and are taken to run the same; if they do not, set firmware = "NAME" for each)");
    }
    return *known;
  }
  FirmwareSearch& firmware =
      firmwares_.emplace_back(FirmwareSearch{.identity = identity, .is_main = is_main});
  for (const FindingRegistry::Entry& known : findings_.entries()) {
    if (known.finding.firmware == identity) firmware.known.add(known.finding);
  }
  stats_.begin();
  if (is_main) {
    has_new_firmware_ = main_identity_.value_or(identity) != identity;
    main_identity_ = identity;
    return firmware;
  }
  if (std::ranges::count(other_identities_, identity) == 0) other_identities_.push_back(identity);
  store_.set(key::other_firmware, other_identities_);
  note(fmt::format("{} runs {}, not {}: it is kept apart, with its own search and {}/",
                   printable_name(worker.name()), describe_firmware(identity),
                   describe_firmware(main_identity_.value_or("")), firmware.queue_folder()));
  return firmware;
}

bool Rack::becomes_main(const BoardWorker& worker) {
  const std::string& identity = *worker.identity();
  if (identity == main_identity_) return true;
  if (main_identity_ && std::ranges::count(other_identities_, identity) != 0) return false;
  const auto has_main = [&] { return std::ranges::any_of(firmwares_, &FirmwareSearch::is_main); };
  const Time deadline = clock_.now() + (main_identity_ ? wait_for_old_firmware : wait_for_first);
  while (!has_main() && !is_first_in_line(worker) && clock_.now() < deadline)
    boards_changed_.wait_until(deadline);
  return !has_main();
}

/// A new campaign's firmware is that of the first board listed. An old one's is replaced only if no
/// board runs it any more.
bool Rack::is_first_in_line(const BoardWorker& worker) const {
  bool is_ahead = true;
  for (const BoardWorker& other : workers_) {
    is_ahead = is_ahead && &other != &worker;
    if (other.state() != State::arriving || (!is_ahead && !main_identity_)) continue;
    const std::string* runs = other.identity();
    if (runs == nullptr || *runs == main_identity_ || (is_ahead && *runs != *worker.identity())) return false;
  }
  return true;
}

void Rack::start_search(FirmwareSearch& firmware, SearchOptions search) {
  if (options_.search.max_len > search.max_len) {
    note(fmt::format("the board takes at most {} bytes, so that is --max-len", search.max_len));
  }
  if (const auto& ecu = search.device.diagnostics; ecu && !(firmware.identity + ecu->vin).empty()) {
    note(fmt::format("the ECU runs {}{}", describe_firmware(firmware.identity),
                     ecu->vin.empty() ? "" : ", and has the VIN " + quote(ecu->vin)));
  }
  if (search.device.diagnostics && store_.get(key::scan_firmware) == firmware.identity)
    search.device.diagnostics->scan = store_.get(key::scan_plan).value_or("");
  search.spares_executions = options_.limits.runs && !options_.limits.time;
  options_.adjust(search);
  firmware.keeps_state = !search.device.reset_hook;
  firmware.strategy = settings().kind().make(search);
  if (search.device.diagnostics && settings().kind().is_adaptive)
    firmware.strategy = make_survey(search, std::move(firmware.strategy));
  firmware.searches_sequences = search.device.stateful && settings().kind().is_adaptive;
  if (firmware.searches_sequences)
    firmware.strategy = make_sequences(search, std::move(firmware.strategy), settings().kind().make);
  firmware.strategy = settings().with_transfers(search, std::move(firmware.strategy), options_.on_note);
  resume_search(firmware);
  const auto is_too_long = [&](const Case& seed) {
    return seed.inputs.size() == 1 && seed.input().size() > search.max_len;
  };
  if (const auto count = std::ranges::count_if(seeds_, is_too_long)) {
    note(fmt::format("{} too long: the limit is {} bytes", count_of(count, "seed is", "seeds are"),
                     search.max_len));
  }
  for (const Case& seed : seeds_) firmware.add_seed(seed);
  if (workers_.size() == 1) seeds_.clear();
  work_changed_.notify();
  boards_changed_.notify();
}

void Rack::resume_search(FirmwareSearch& firmware) {
  const auto saved = store_.get(key::search(firmware.suffix()));
  const bool is_changed = firmware.is_main && has_new_firmware_;
  if (!saved || (!is_changed && firmware.strategy->restore(*saved))) return;
  note(is_changed ? "the firmware has changed, so the queue and the findings are checked again"
                  : "the saved search does not fit these settings, so it is rebuilt from the queue");
  for (const QueueEntry& entry : store_.queue(firmware.queue_folder()))
    firmware.strategy->add_seed(entry.content);
}

void Rack::add_seed(const Case& seed) {
  bool has_started = false;
  for (FirmwareSearch& firmware : firmwares_) {
    if (!firmware.strategy) continue;
    firmware.add_seed(seed);
    firmware.is_exhausted = false;
    has_started = true;
  }
  if (!has_started || workers_.size() > 1) seeds_.push_back(seed);
  work_changed_.notify();
}

void Rack::took_answer(FirmwareSearch& firmware, const Answer& answer) {
  for (const Case& valid : firmware.strategy->take_valid()) {
    if (stats_.keep(valid, firmware.queue_folder())) options_.on_queued(firmware.identity, valid);
  }
  work_changed_.notify();

  const bool all_refused = std::ranges::all_of(
      answer.results, [](const Result& result) { return result.outcome == Outcome::refused; });
  unrun_in_a_row_ = all_refused ? unrun_in_a_row_ + answer.results.size() : 0;
  if (unrun_in_a_row_ > most_unrun_in_a_row) {
    throw UsageError("the guard refuses every input", "allow more in the board file, or change --prefix");
  }
}

bool Rack::recall_stalled(FirmwareSearch& firmware) {
  if (!firmware.may_recall) return false;
  for (BoardWorker& worker : workers_) {
    if (worker.firmware() == &firmware && worker.recall_if_stalled()) firmware.may_recall = false;
  }
  return !firmware.may_recall;
}

void Rack::add_finding(const Finding& finding) {
  findings_.add(finding);
  if (const FindingRegistry::Entry& known = *findings_.find(finding); !known.is_pending) apply(known.finding);
  work_changed_.notify();
}

bool Rack::has_another_board(const BoardWorker& worker) const {
  return std::ranges::any_of(workers_, [&](const BoardWorker& other) {
    return &other != &worker && other.is_up() && other.firmware()->identity == worker.last_identity();
  });
}

bool Rack::has_other_board(const FindingRegistry::Entry& open) const {
  return std::ranges::any_of(workers_, [&](const BoardWorker& worker) {
    const bool is_coming = worker.state() == State::arriving && !is_ending();
    const std::string* runs = worker.identity();
    return (worker.is_up() || is_coming) &&
           open.wants(runs != nullptr ? *runs : open.finding.firmware, worker.name());
  });
}

/// Brings triage, and the board that is to blame, into line with the registry.
void Rack::apply(const Finding& finding) {
  FirmwareSearch* firmware = find_firmware(finding.firmware);
  if (firmware == nullptr) return;
  const Finding* known = firmware->known.find(finding.signature);
  if (finding.confirmed && (known == nullptr || !known->confirmed)) firmware->known.add(finding);
  if (!finding.is_board_fault() || known == nullptr || !known->confirmed) return;
  const auto faulty = std::ranges::find(workers_, finding.board, &BoardWorker::name);
  // With no other board to take over, it does best to go on, and steer around its fault.
  if (faulty != workers_.end() && faulty->is_up() && !has_another_board(*faulty)) return;
  firmware->known.dismiss(finding.signature);
  if (faulty != workers_.end())
    faulty->condemn("it has a fault that other boards do not have: " + finding.fault.describe());
}

void Rack::announce(const StoredFinding& found) {
  if (found.finding.confirmed) ++run_findings_;
  options_.on_finding(found);
  apply(found.finding);
  boards_changed_.notify();
}

std::uint64_t Rack::runs_available() const {
  const std::uint64_t limit = options_.limits.runs.value_or(UINT64_MAX);
  return limit - std::min(limit, stats_.run_executions() + reserved_runs_);
}

bool Rack::is_exhausted() const {
  // A board that has yet to answer may run another firmware.
  return !firmwares_.empty() && std::ranges::all_of(firmwares_, &FirmwareSearch::is_exhausted) &&
         std::ranges::count(workers_, State::arriving, &BoardWorker::state) == 0;
}

bool Rack::is_ending() const {
  const CampaignLimits& limits = options_.limits;
  if (is_stopped() || firmwares_.empty()) return is_stopped();
  return (limits.time && stats_.run_time() >= *limits.time) ||
         (limits.runs && stats_.run_executions() >= *limits.runs) ||
         (limits.findings && run_findings_ >= *limits.findings) || is_exhausted();
}

bool Rack::has_useful_board() const {
  return std::ranges::any_of(workers_, [&](const BoardWorker& worker) {
    if (worker.is_up()) return !worker.firmware()->is_exhausted || is_exhausted();
    return worker.state() == State::arriving || worker.identity() != nullptr;
  });
}

bool Rack::has_failed() const { return !has_useful_board() && (firmwares_.empty() || patience() == 0s); }

Duration Rack::patience() const {
  const Duration usual = workers_.size() > 1 || options_.is_shared ? rack_patience : 0s;
  Duration longest{};
  for (const BoardWorker& worker : workers_)
    longest = std::max(longest, worker.config().give_up_after.value_or(usual));
  return longest;
}

}  // namespace feeler
