// A host with simulated boards and a campaign folder.
#pragma once

#include <algorithm>
#include <list>

#include "host/campaign/campaign.hpp"
#include "tests/sim/simulated_board.hpp"

namespace feeler::test {

inline constexpr std::uint32_t bug_pc = 0x1234, defect_pc = 0x5678;

/// Takes letters up to a ';'.
struct LabBoard {
  LabBoard(Clock& clock, const std::string& name, Rig rig)
      : simulated(clock, std::move(rig),
                  {.run = [this](SimulatedBoard&, const std::uint8_t* data,
                                 std::size_t size) { return run(view_of(data, size)); }}),
        config(simulated.device_config()) {
    config.name = name;
    config.boot_time = config.contact_time = 1s;
    config.retry = 2s;
  }

  feeler_verdict run(ByteView input) {
    ++ran[Input(input)];
    if (input == bug && (++bug_hits % bug_period) == 0) simulated.crash(bug_pc);
    if (input == defect) simulated.crash(defect_pc);
    const std::size_t end = std::min(input.find_first_not_of(letters), input.size());
    if (end == input.size()) return feeler_incomplete();
    return input.substr(end) == ";" ? feeler_complete()
                                    : feeler_incorrect_at(end + (input[end] == ';' ? 1 : 0));
  }

  std::string letters = "abc";
  std::optional<Input> bug, defect;
  unsigned bug_period = 1, bug_hits = 0;
  std::map<Input, unsigned> ran;
  SimulatedBoard simulated;
  DeviceConfig config;
};

struct Lab {
  explicit Lab(Clock& time) : clock(time) {
    options.search = {.alphabet = "a-d;", .seed = 1, .max_len = 6};
    options.on_note = [this](const std::string& note) { notes += note + "\n"; };
    options.on_finding = [this](const StoredFinding& found) { announced.push_back(found.finding); };
  }

  LabBoard& add(const std::string& name, const std::string& firmware = "v1", Duration per_execution = 1ms) {
    return boards.emplace_back(clock, name, Rig{.per_execution = per_execution, .identity = firmware});
  }

  /// Opens the folder anew, as another run of the program does.
  Campaign& open() {
    campaign.reset();
    store.reset();
    campaign.emplace(clock, store.emplace(folder / "campaign"), options);
    for (const LabBoard& board : boards) campaign->add_board(board.config);
    return *campaign;
  }

  void run_for(Duration time) {
    options.limits.time = time;
    open().run();
  }

  /// Every input up to the limit on length, and no more. Returns how long that took.
  Duration run_exhaustively() {
    options.search.strategy = "exhaustive";
    const Time start = clock.now();
    open().run();
    return clock.now() - start;
  }

  void after(Duration delay, const std::function<void()>& event) {
    events.push_back(clock.spawn([this, delay, event] {
      clock.sleep_for(delay);
      event();
    }));
  }

  std::vector<Finding> findings() const {
    std::vector<Finding> all;
    for (const StoredFinding& stored : store->findings()) all.push_back(stored.finding);
    std::ranges::sort(all, {}, [](const Finding& finding) { return finding.firmware + finding.signature; });
    return all;
  }
  std::size_t files_in(const std::string& name) const {
    std::error_code missing;
    return static_cast<std::size_t>(
        std::distance(std::filesystem::directory_iterator(store->folder() / name, missing), {}));
  }
  BoardStatus status_of(std::size_t board) const { return campaign->status().boards.at(board); }

  Clock& clock;
  TemporaryFolder folder;
  CampaignOptions options;
  std::string notes;
  std::vector<Finding> announced;
  std::list<LabBoard> boards;
  std::optional<CampaignStore> store;
  std::optional<Campaign> campaign;
  std::vector<Task> events;
};

}  // namespace feeler::test
