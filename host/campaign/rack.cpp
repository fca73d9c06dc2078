#include "host/campaign/rack.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/printable.hpp"
#include "base/words.hpp"
#include "host/search/survey/survey.hpp"

namespace feeler {
namespace {

using State = Station::State;

constexpr std::uint64_t most_unrun_in_a_row = 5'000'000;
/// How long the first boards wait for others: in a new campaign, and for the firmware of an old one.
constexpr Duration wait_for_first = 1s, wait_for_old_firmware = 20s;
constexpr Duration rack_patience = 1h;

}  // namespace

Rack::Rack(Clock& time, CampaignStore& folder, CampaignOptions given)
    : clock(time),
      store(folder),
      options(std::move(given)),
      ledger(clock, store),
      casebook(store, {.has_witness = [this](const Casebook::Entry& open) { return has_witness(open); },
                       .now = [this] { return ledger.brief_totals(); },
                       .on_verdict = [this](const StoredFinding& found) { announce(found); }}),
      work_changed(clock),
      boards_changed(clock),
      main_identity_(store.value("firmware")),
      other_identities_(store.list("other-firmware")) {
  options.search.merge_with(store);
}

Firmware* Rack::find_firmware(const std::string& identity) {
  const auto found = std::ranges::find(firmwares, identity, &Firmware::identity);
  return found == firmwares.end() ? nullptr : &*found;
}

Firmware& Rack::firmware_of(const Station& station) {
  const std::string identity = *station.identity();
  const bool is_main = find_firmware(identity) == nullptr && becomes_main(station);
  if (Firmware* known = find_firmware(identity)) {
    if (identity.empty() && has_another_board(station) && !std::exchange(warned_of_no_name_, true)) {
      options.on_note(
          R"(these boards do not name their firmware, and are taken to run the same; if they do not, set firmware = "NAME" for each)");
    }
    return *known;
  }
  Firmware& firmware = firmwares.emplace_back(Firmware{.identity = identity, .is_main = is_main});
  for (const Casebook::Entry& known : casebook.cases()) {
    if (known.finding.firmware == identity) firmware.known.add(known.finding);
  }
  ledger.begin();
  if (is_main) {
    has_new_firmware_ = main_identity_.value_or(identity) != identity;
    main_identity_ = identity;
    return firmware;
  }
  if (std::ranges::count(other_identities_, identity) == 0) other_identities_.push_back(identity);
  store.set_list("other-firmware", other_identities_);
  options.on_note(fmt::format("{} runs {}, not {}: it is kept apart, with its own search and {}/",
                              printable_name(station.name()), describe_firmware(identity),
                              describe_firmware(main_identity_.value_or("")), firmware.queue_folder()));
  return firmware;
}

bool Rack::becomes_main(const Station& station) {
  const std::string& identity = *station.identity();
  if (identity == main_identity_) return true;
  if (main_identity_ && std::ranges::count(other_identities_, identity) != 0) return false;
  const auto has_main = [&] { return std::ranges::any_of(firmwares, &Firmware::is_main); };
  const Time deadline = clock.now() + (main_identity_ ? wait_for_old_firmware : wait_for_first);
  while (!has_main() && !is_first_in_line(station) && clock.now() < deadline)
    boards_changed.wait_until(deadline);
  return !has_main();
}

/// A new campaign's firmware is that of the first board listed. An old one's is replaced only if no
/// board runs it any more.
bool Rack::is_first_in_line(const Station& station) const {
  bool is_ahead = true;
  for (const Station& other : stations) {
    is_ahead = is_ahead && &other != &station;
    if (other.state() != State::arriving || (!is_ahead && !main_identity_)) continue;
    const std::string* runs = other.identity();
    if (runs == nullptr || *runs == main_identity_ || (is_ahead && *runs != *station.identity()))
      return false;
  }
  return true;
}

void Rack::start_search(Firmware& firmware, SearchOptions search) {
  if (options.search.max_len > search.max_len) {
    options.on_note(fmt::format("the board takes at most {} bytes, so that is --max-len", search.max_len));
  }
  options.adjust(search);
  firmware.strategy = make_strategy(*options.search.strategy, search);
  if (search.device.diagnostics && options.search.strategy == "guided")
    firmware.strategy = make_survey(search, std::move(firmware.strategy));
  resume_search(firmware);
  const auto is_too_long = [&](const Case& seed) { return seed.input().size() > search.max_len; };
  if (const auto count = std::ranges::count_if(seeds_, is_too_long)) {
    options.on_note(fmt::format("{} too long: the limit is {} bytes", count_of(count, "seed is", "seeds are"),
                                search.max_len));
  }
  for (const Case& seed : seeds_) firmware.strategy->add_seed(seed);
  if (stations.size() == 1) seeds_.clear();
  work_changed.notify();
  boards_changed.notify();
}

void Rack::resume_search(Firmware& firmware) {
  const auto saved = store.value(firmware.search_key());
  const bool is_changed = firmware.is_main && has_new_firmware_;
  if (!saved || (!is_changed && firmware.strategy->restore(*saved))) return;
  options.on_note(is_changed
                      ? "the firmware has changed, so the queue and the findings are checked again"
                      : "the saved search does not fit these settings, so it is rebuilt from the queue");
  for (const QueueEntry& entry : store.queue(firmware.queue_folder()))
    firmware.strategy->add_seed({entry.setup, entry.input});
}

void Rack::add_seed(const Case& seed) {
  bool has_started = false;
  for (Firmware& firmware : firmwares) {
    if (!firmware.strategy) continue;
    firmware.strategy->add_seed(seed);
    firmware.is_exhausted = false;
    has_started = true;
  }
  if (!has_started || stations.size() > 1) seeds_.push_back(seed);
  work_changed.notify();
}

void Rack::took_answer(Firmware& firmware, const Answer& answer) {
  for (const Case& valid : firmware.strategy->take_valid()) {
    if (ledger.keep(valid, firmware.queue_folder())) on_queued(firmware, valid);
  }
  work_changed.notify();

  const bool all_refused = std::ranges::all_of(
      answer.results, [](const Result& result) { return result.outcome == Outcome::refused; });
  unrun_in_a_row_ = all_refused ? unrun_in_a_row_ + answer.results.size() : 0;
  if (unrun_in_a_row_ > most_unrun_in_a_row) {
    throw UsageError("the guard refuses every input", "allow more in the board file, or change --prefix");
  }
}

bool Rack::recall_stalled(Firmware& firmware) {
  if (!firmware.may_recall) return false;
  for (Station& station : stations) {
    if (station.firmware() == &firmware && station.recall_if_stalled()) firmware.may_recall = false;
  }
  return !firmware.may_recall;
}

void Rack::add_finding(const Finding& finding) {
  casebook.add(finding);
  if (const Casebook::Entry& known = *casebook.find(finding); !known.is_pending) apply(known.finding);
  work_changed.notify();
}

bool Rack::has_another_board(const Station& station) const {
  return std::ranges::any_of(stations, [&](const Station& other) {
    return &other != &station && other.is_up() && other.firmware()->identity == *station.identity();
  });
}

bool Rack::has_witness(const Casebook::Entry& open) const {
  return std::ranges::any_of(stations, [&](const Station& station) {
    const bool is_coming = station.state() == State::arriving && !is_ending();
    const std::string* runs = station.identity();
    return (station.is_up() || is_coming) &&
           open.wants(runs != nullptr ? *runs : open.finding.firmware, station.name());
  });
}

/// Brings triage, and the board that is to blame, into line with the casebook.
void Rack::apply(const Finding& finding) {
  Firmware* firmware = find_firmware(finding.firmware);
  if (firmware == nullptr) return;
  const Finding* known = firmware->known.find(finding.signature);
  if (finding.confirmed && (known == nullptr || !known->confirmed)) firmware->known.add(finding);
  if (!finding.is_board_fault() || known == nullptr || !known->confirmed) return;
  const auto faulty = std::ranges::find(stations, finding.board, &Station::name);
  // With no other board to take over, it does best to go on, and steer around its fault.
  if (faulty != stations.end() && faulty->is_up() && !has_another_board(*faulty)) return;
  firmware->known.dismiss(finding.signature);
  if (faulty != stations.end())
    faulty->condemn("it has a fault that other boards do not have: " + finding.fault.describe());
}

void Rack::announce(const StoredFinding& found) {
  if (found.finding.confirmed) ++run_findings_;
  options.on_finding(found);
  apply(found.finding);
  boards_changed.notify();
}

std::uint64_t Rack::runs_available() const {
  const std::uint64_t limit = options.limits.runs.value_or(UINT64_MAX);
  return limit - std::min(limit, ledger.run_executions() + candidates_out);
}

bool Rack::is_exhausted() const {
  // A board that has yet to answer may run another firmware.
  return !firmwares.empty() && std::ranges::all_of(firmwares, &Firmware::is_exhausted) &&
         std::ranges::count(stations, State::arriving, &Station::state) == 0;
}

bool Rack::is_ending() const {
  const CampaignLimits& limits = options.limits;
  if (is_stopped || firmwares.empty()) return is_stopped;
  return (limits.time && ledger.run_time() >= *limits.time) ||
         (limits.runs && ledger.run_executions() >= *limits.runs) ||
         (limits.findings && run_findings_ >= *limits.findings) || is_exhausted();
}

bool Rack::has_useful_board() const {
  return std::ranges::any_of(stations, [&](const Station& station) {
    if (station.is_up()) return !station.firmware()->is_exhausted || is_exhausted();
    return station.state() == State::arriving || station.identity() != nullptr;
  });
}

bool Rack::has_failed() const { return !has_useful_board() && (firmwares.empty() || patience() == 0s); }

Duration Rack::patience() const {
  const Duration usual = stations.size() > 1 || options.is_shared ? rack_patience : 0s;
  Duration longest{};
  for (const Station& station : stations)
    longest = std::max(longest, station.config().give_up_after.value_or(usual));
  return longest;
}

}  // namespace feeler
