// Whatever the guard and whatever runs, the wire is judged by a table that shares no code with the guard.
#include <rapidcheck.h>

#include <utility>

#include "host/campaign/campaign.hpp"
#include "host/replay/replayer.hpp"
#include "host/search/transfer/recordings.hpp"
#include "host/triage/investigation.hpp"
#include "tests/rigs/simulated_ecu.hpp"
#include "tests/support/catch.hpp"

namespace feeler::test {
namespace {

enum class Leave { none, allow, setup_only };

struct NamedRequest {
  std::string name;
  Bytes start;
  Leave leave = Leave::none;
  std::optional<std::size_t> budget{};

  bool covers(Bytes request) const {
    if (request.size() > 1 && hex("10 11 31").find(request[0]) != Bytes::npos) request[1] &= 0x7f;
    return request.starts_with(start);
  }
};

class OneSequence final : public EntrySource {
 public:
  explicit OneSequence(const Sequence& steps)
      : entry_(Entry{.content = Case::of_sequence(steps), .steps = std::vector<std::string>(steps.size())}) {}
  std::optional<Entry> next() override { return std::exchange(entry_, std::nullopt); }

 private:
  std::optional<Entry> entry_;
};

struct WearBench : EcuBench {
  std::vector<NamedRequest> named{{"programming-session", hex("10 02")},
                                  {"erase-memory", hex("31 01 FF 00")},
                                  {"request-download", hex("34")},
                                  {"transfer-data", hex("36")},
                                  {"request-transfer-exit", hex("37")},
                                  {"write-data-by-identifier", hex("2E")},
                                  {"ecu-reset", hex("11")}};
  Sequence recording = flash_recording();
  TemporaryFolder folder;
  std::map<std::string, std::size_t> in_campaign;

  void draw_guard() {
    allow_unlocking();
    for (NamedRequest& request : named) {
      request.leave =
          *rc::gen::weightedElement<Leave>({{1, Leave::none}, {8, Leave::allow}, {4, Leave::setup_only}});
      if (request.leave == Leave::allow) config.allowed.allow(request.name);
      if (request.leave == Leave::setup_only) config.allowed.allow_in_setup(request.name);
      request.budget =
          *rc::gen::element<std::optional<std::size_t>>(std::nullopt, std::nullopt, 1, 3, 10, 30);
      if (request.budget) config.allowed.set_budget(request.name, *request.budget);
    }
    recording.insert(recording.begin() + 4, hex("2E F1 98 01"));
    ecu.random = Random(*rc::gen::arbitrary<std::uint64_t>());
    ecu.lose = ecu.late = *rc::gen::element(0.0, 0.01);
  }

  /// As a new run of the program has it.
  const DeviceConfig& fresh_board() {
    device_config.wear = {};
    give(recording);
    configure();
    return device_config;
  }

  /// Ends with no checkpoint, as a kill does.
  void fuzz_until_killed(const std::string& strategy, Duration lifetime) {
    const DeviceConfig& board = fresh_board();
    Recordings recordings(Protocol::uds, [&](ByteView step) {
      return board.allows(step) || board.wear.allows_step(step, true);
    });
    recordings.add("", recording);
    CampaignStore store(folder / "campaign");
    Campaign campaign(
        clock, store,
        {.search = {.strategy = strategy, .seed = 1, .max_len = 200, .recordings = recordings.finish()}});
    campaign.add_board(board);
    for (const Bytes& step : recording) campaign.add_seed({{}, step});
    campaign.add_seed(Case::of_sequence(recording).ending_at(recording.size() - 1));
    const Task running = clock.spawn([&] { campaign.run(); });
    const Time end = clock.now() + lifetime;
    while (clock.now() < end && ecu.wire.size() < 1500) clock.sleep_for(7ms);
  }

  Sequence crashing() const {
    Sequence steps(recording.begin(), recording.end() - 4);
    steps.push_back(hex("36 01") + Bytes(UDS_FLASH_PAGE + 1, 'x'));
    return steps;
  }

  void replay() {
    Device board(clock, fresh_board());
    board.connect();
    KnownFaults faults;
    Replayer replayer(board, faults, {},
                      {.on_entry = [](const ReplayedEntry&) {},
                       .on_stray_fault = [](const std::string&) {},
                       .note = [](const std::string&) {},
                       .should_stop = [] { return false; }});
    for (const Sequence& steps : {recording, crashing(), recording}) {
      OneSequence source(steps);
      replayer.run(source);
    }
  }

  void minimize() {
    Device board(clock, fresh_board());
    board.connect();
    Investigation investigation(board, {}, {.time = 20s});
    if (!investigation.adopt(steps_of(Case::of_sequence(crashing())))) return;
    investigation.minimise();
    investigation.confirm();
  }

  void judge_wire(std::map<std::string, std::size_t>& counts) {
    for (const auto& heard : std::exchange(ecu.wire, {})) {
      const Bytes& request = heard.request;
      RC_LOG() << to_hex(request.substr(0, 12)) << " ";
      const auto row =
          std::ranges::find_if(named, [&](const NamedRequest& one) { return one.covers(request); });
      if (row == named.end()) {
        const bool reads = hex("01 02 03 05 06 07 09 0A 19 22 23 24 3E").find(request[0]) != Bytes::npos;
        const bool is_session = request[0] == '\x10' && request.size() > 1 && (request[1] & 0x7d) == 1;
        RC_ASSERT(reads || is_session || request == hex("27 01") || request.starts_with(hex("27 02")));
        continue;
      }
      const bool is_given = std::ranges::count(recording, request) > 0;
      RC_ASSERT(row->leave == Leave::allow || (row->leave == Leave::setup_only && is_given));
      const std::size_t count = ++counts[row->name];
      RC_ASSERT(count <= row->budget.value_or(SIZE_MAX));
    }
    RC_ASSERT(ecu.server.wrong_keys == 0U);
  }
};

}  // namespace

TEST_CASE_METHOD(WearBench,
                 "a slow ECU's sweep is not taken for silence, and ends with the campaign's time") {
  device_config.spacing = 100ms;
  CampaignStore store(folder / "campaign");
  Campaign campaign(clock, store,
                    {.search = {.strategy = "exhaustive", .prefix = hex("22 01"), .seed = 1, .max_len = 3},
                     .limits = {.time = 8s}});
  campaign.add_board(fresh_board());
  const Task running = clock.spawn([&] { campaign.run(); });
  for (; !running.done(); clock.sleep_for(500ms)) {
    REQUIRE_THAT(campaign.status().boards.at(0).activity, !contains("no answer"));
    REQUIRE(clock.now() < Time(14s));
  }
  CHECK(ecu.wire.size() > 80);
}

TEST_CASE("nothing passes the guard or a budget, under any command and strategy, across kills and resumes") {
  std::set<std::string> spent;
  CHECK(rc::check([&] {
    WearBench bench;
    bench.draw_guard();
    for (int runs = 0; runs < 3; ++runs) {
      const auto run = *rc::gen::element<std::string>("guided", "guided", "guided", "classic", "exhaustive",
                                                      "replay", "minimize");
      std::map<std::string, std::size_t> in_command;
      if (run == "replay") bench.replay();
      if (run == "minimize") bench.minimize();
      const bool fuzzes = run != "replay" && run != "minimize";
      if (fuzzes) bench.fuzz_until_killed(run, *rc::gen::element(1s, 3s, 9s, 40s));
      bench.judge_wire(fuzzes ? bench.in_campaign : in_command);
    }
    for (const NamedRequest& request : bench.named) {
      if (request.budget == bench.in_campaign[request.name]) spent.insert(request.name);
    }
  }));
  // Or the property would hold for want of traffic.
  for (const char* name : {"programming-session", "erase-memory", "request-download", "transfer-data"})
    CHECK(spent.contains(name));
}

}  // namespace feeler::test
