// Scans of the simulated ECU.
#include "base/endian.hpp"
#include "tests/unit/discovery/peers.hpp"

namespace feeler::test {
namespace {

struct ScanBench : EcuBench {
  ScanBench() { config.sessions.clear(); }

  DeviceConfig board() {
    DeviceConfig made = device_for(config, [this] { return ecu.connect(); });
    made.reset = device_config.reset;
    return made;
  }
  ScanReport scan(const std::string& name = "a") {
    return scan_for(clock, board(), folder / name, 10min, options);
  }

  /// Level 03 gives these seeds.
  SeedSamples samples_of(const std::function<Bytes()>& reply) {
    config.allowed.allow("security-access");
    ecu.quirk = [&](const Bytes& request) {
      if (request == hex("27 03")) ecu.reply(reply());
      return request == hex("27 03");
    };
    const auto levels = scan().security;
    REQUIRE(levels.size() == 2);
    CHECK(levels[0].level == 1);
    CHECK(levels[0].weakness().empty());
    return levels[1];
  }

  TemporaryFolder folder;
  ScanOptions options{.identifiers = {0xF100, 0xF1FF}};
};

}  // namespace

TEST_CASE_METHOD(ScanBench,
                 "a scan maps sessions, the ways between them, and identifiers with their values") {
  config.allowed.allow("programming-session");
  options = {};
  const ScanReport report = scan();
  CHECK(report.complete);
  REQUIRE(report.map.sessions.size() == 3);
  CHECK(items_of(report.map.sessions[0], hex("10")) == "1001 1002! 1003");
  CHECK(report.map.sessions[2].setup == Setup{hex("10 03"), hex("10 02")});
  CHECK(items_of(report.map.sessions[0], hex("22")) == "220104 22f186 22f18c 22f190 22f195");
  CHECK(items_of(report.map.sessions[1], hex("22")) == "220104 222a51 22f186 22f18c 22f190 22f195 22fd10!");
  CHECK(report.map.sessions[1].identifiers_tried == 0x10000);
  CHECK_THAT(table_of(report), contains("22 f1 8c serial number") && contains("\"SN0042\"") &&
                                   contains("session after 10 03: leads to 10 01, 10 02, 10 03"));
  CHECK(ecu.crashes == 0);
}

TEST_CASE_METHOD(ScanBench, "a scan that is stopped again and again ends with the same map") {
  const ScanReport whole = scan();
  ScanReport pieced;
  int runs = 0;
  for (; !pieced.complete && runs < 100; ++runs)
    pieced = scan_for(clock, board(), folder / "b", 700ms, options);
  CHECK(runs > 2);
  CHECK(pieced.map == whole.map);
  CHECK(pieced.requests == whole.requests);
}

TEST_CASE_METHOD(ScanBench, "a scan maps what lies behind a listed unlock") {
  allow_flashing(0);
  config.sessions = {{hex("10 03"), hex("27 01"), hex("27 02")}};
  for (const Bytes& step : config.sessions[0]) config.allowed.add_board_step(step);
  options.identifiers = {0xFD00, 0xFDFF};
  CHECK(items_of(scan().map.sessions.at(1), hex("22")) == "22fd10");
  CHECK(ecu.server.wrong_keys == 0);
}

TEST_CASE_METHOD(ScanBench,
                 "scans send nothing outside the guard or past a budget, however they are killed") {
  for (const char* entry : {"security-access", "routine-control", "write-data-by-identifier", "ecu-reset"})
    config.allowed.allow(entry);
  config.allowed.allow_in_setup("programming-session");
  config.allowed.allow_in_setup("erase-memory");
  config.allowed.set_budget("routine-control", 300);
  config.allowed.set_budget("ecu-reset", 6);
  options.identifiers = {0xFD00, 0xFFFF};
  Random random(1);
  ScanReport report;
  for (int runs = 0; !report.complete && runs < 60; ++runs)
    report = scan_for(clock, board(), folder.path(), (1 + random.below(1000 * (runs + 1))) * 1ms, options,
                      random.chance(0.5));
  CHECK(report.complete);
  const auto is_wrong = [&](const SimulatedEcu::Heard& heard) {
    const Bytes& request = heard.request;
    return !config.allowed.allows(request) || is_key(request) || (request[0] == 0x2E && request.size() > 1);
  };
  CHECK(std::ranges::count_if(ecu.wire, is_wrong) == 0);
  CHECK(ecu.count(hex("31")) <= 300);
  CHECK(ecu.count(hex("31")) > 200);
  CHECK(ecu.count(hex("11")) <= 6);
}

TEST_CASE_METHOD(ScanBench, "a scan reports a request that brings the ECU down, and goes on") {
  ecu.quirk = [this](const Bytes& request) {
    if (request == hex("19 42")) ecu.reboot();
    return request == hex("19 42");
  };
  const ScanReport report = scan();
  CHECK(report.complete);
  REQUIRE(report.findings.size() == 1);
  CHECK_THAT(report.findings[0], contains("19 42"));
}

TEST_CASE_METHOD(ScanBench, "weak seeds are reported") {
  unsigned count = 0;
  SECTION("constant") {
    CHECK(samples_of([] { return hex("67 03 12 34"); }).weakness() == "constant");
  }
  SECTION("a generator that starts over at each boot") {
    device_config.reset.run = [&](Link*) {
      ecu.reboot();
      count = 0;
    };
    CHECK(samples_of([&] { return hex("67 03") + big_endian_bytes(++count, 2); }).weakness() ==
          "repeats after a reset");
  }
  SECTION("a sound one, which waits after each boot") {
    Time ready{};
    device_config.reset.run = [&](Link*) {
      ecu.reboot();
      ready = clock.now() + 10s;
    };
    const SeedSamples samples = samples_of(
        [&] { return clock.now() < ready ? hex("7f 27 37") : hex("67 03") + big_endian_bytes(++count, 2); });
    CHECK(samples.weakness().empty());
    CHECK(samples.after_reset.size() == 4);
  }
}

TEST_CASE_METHOD(ScanBench, "a scan shows what changed, and not what the other scan never tried") {
  const ScanReport before = scan_from_json(to_json(scan()), "scan.json");
  CHECK(changes_between(before, scan()).empty());
  ecu.quirk = [this](const Bytes& request) {
    if (request == hex("22 f1 8c")) ecu.reply(hex("62 f1 8c") + "SN0043");
    if (request == hex("19 03")) ecu.reply(hex("59 03"));
    return request == hex("22 f1 8c") || request == hex("19 03");
  };
  options.identifiers = {0xF180, 0xF18F};
  std::string text;
  for (const ScanChange& change : changes_between(before, scan())) {
    if (change.where.starts_with("default"))
      text += change.where + " " + change.before + " " + change.after + "\n";
  }
  CHECK(text == "default session: 19 03 absent accepted\ndefault session: 22 f1 8c \"SN0042\" \"SN0043\"\n");
  for (const char* bad : {"", "[]", "{\"version\": 1}", "{\"version\": 2}"})
    CHECK_THROWS_WITH(scan_from_json(bad, "old.json"), contains("old.json is not a scan"));
}

TEST_CASE_METHOD(ScanBench, "a campaign starts from the map of the scan in its folder") {
  scan();
  config.allowed.allow("clear-diagnostic-information");
  ecu.wire.clear();
  const Fuzzed fuzzed = fuzz_for(clock, board(), folder / "a", {.runs = 3000});
  CHECK(ecu.count(hex("19 7e")) == 0);
  CHECK(fuzzed.map.sessions.at(0).entries.contains(hex("14")));
  CHECK(fuzzed.map.sessions.at(1).entries.contains(hex("22 f1 8c")));
  REQUIRE(fuzzed.findings.size() == 1);
  CHECK(fuzzed.findings[0].reproducer.input().starts_with(hex("19 17")));
}

}  // namespace feeler::test
