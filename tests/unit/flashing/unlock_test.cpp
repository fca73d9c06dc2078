// Seed and key, and the guard for wear, on the simulated ECU.
#include "tests/rigs/simulated_ecu.hpp"
#include "tests/support/catch.hpp"

namespace feeler::test {
namespace {

struct FlashBench : EcuBench {
  Sequence recording = flash_recording();
  Setup unlocked{hex("10 03"), hex("27 01"), hex("27 02 12 34 56 78")};
  Setup erased{recording.begin(), recording.begin() + 5};
  Setup downloading{recording.begin(), recording.begin() + 6};

  void start_flashing(std::uint64_t erases = 100) {
    allow_flashing(erases);
    give(recording);
    start();
  }
};

}  // namespace

TEST_CASE_METHOD(FlashBench, "a recorded flash sequence replays, with the computed key in place of its own") {
  start_flashing();
  for (int round = 0; round < 2; ++round) {
    for (const Bytes& request : recording) CHECK(play(to_hex(request)).outcome == Outcome::complete);
  }
  CHECK(ecu.count(recording[3]) == 0);
  CHECK(ecu.server.wrong_keys == 0);
  CHECK(device_config.wear.record->sent == RequestCounts{{"erase-memory", 2},
                                                         {"programming-session", 2},
                                                         {"request-download", 2},
                                                         {"request-transfer-exit", 2},
                                                         {"security-access", 4},
                                                         {"transfer-data", 6}});
}

TEST_CASE_METHOD(FlashBench, "given steps are sent only unchanged, and never as a search's inputs") {
  config.allowed.allow("security-access");
  config.allowed.allow("routine-control");
  start_flashing();
  for (const Result& result :
       sweep(erased, {recording[1], recording[3], recording[4], hex("27 02 00"), hex("27")}))
    CHECK(result.outcome == Outcome::refused);
  for (const char* request : {"10 82", "31 01 FF 00 01", "27 02 00 00 00 00", "27 02 12 34 56 78"})
    CHECK(play(request).outcome == Outcome::refused);
  CHECK(ask({hex("10 03"), hex("10 02 00")}, "3E 00").outcome == Outcome::refused);
  CHECK(ecu.count(hex("27")) + ecu.count(hex("31")) + ecu.count(hex("10 02")) == 0);
}

TEST_CASE_METHOD(FlashBench, "a set-up unlocks again after a lapse") {
  start_flashing();
  CHECK(ask(unlocked, "22 FD 10").outcome == Outcome::complete);
  SECTION("of the session") { ecu.server.last_request_ms -= 6000; }
  SECTION("of the lock alone") { ecu.server.unlocked = 0; }
  for (const Result& result : sweep(unlocked, {hex("22 F1 90"), hex("22 FD 10"), hex("22 FD 10")}))
    CHECK(result.outcome == Outcome::complete);
  CHECK(ecu.server.wrong_keys == 0);
  CHECK(findings.empty());
}

TEST_CASE_METHOD(FlashBench, "a faulty link makes no key wrong") {
  ecu.random = Random(GENERATE(range(1, 9)));
  start_flashing();
  ecu.lose = ecu.late = 0.03;
  int accepted = 0;
  for (int round = 0; round < 40; ++round) {
    accepted += ask(unlocked, "22 FD 10").outcome == Outcome::complete ? 1 : 0;
    ask({}, "3E 00");
  }
  CHECK(accepted > 35);
  CHECK(ecu.server.wrong_keys == 0);
}

TEST_CASE_METHOD(FlashBench, "a wrong key ends the run after one attempt") {
  allow_flashing(100);
  config.compute_key = [](std::uint8_t, const Bytes& seed) { return seed; };
  give(recording);
  start();
  CHECK_THAT(message_of<UsageError>([&] { ask(unlocked, "22 FD 10"); }),
             contains("rejects the key for level 01"));
  CHECK(ecu.count(hex("27 02")) == 1);
}

TEST_CASE_METHOD(FlashBench, "the ECU's delay and a slow key program are waited out, in the session") {
  allow_flashing(100);
  config.compute_key = [this, compute = config.compute_key](std::uint8_t level, const Bytes& seed) {
    clock.sleep_for(8s);
    return compute(level, seed);
  };
  ecu.quirk = [&](const Bytes& request) {
    const bool is_early = request == hex("27 01") && clock.now() < Time(25s);
    if (is_early) ecu.reply(hex("7F 27 37"));
    return is_early;
  };
  give(recording);
  start();
  CHECK(ask(unlocked, "22 FD 10").outcome == Outcome::complete);
  CHECK(ecu.count(hex("27 01")) == 3);
}

TEST_CASE_METHOD(FlashBench, "a transfer is started anew only after a request has moved it on") {
  start_flashing();
  CHECK(ask(erased, to_hex(recording[5])).outcome == Outcome::complete);
  CHECK(ask(downloading, "36 05 00").outcome == Outcome::incorrect);
  CHECK(ask(downloading, "36 01 00").outcome == Outcome::complete);
  CHECK(ecu.server.erases == 1);
  CHECK(ask(downloading, "36 01 00").outcome == Outcome::complete);
  CHECK(ecu.server.erases == 2);
}

TEST_CASE_METHOD(FlashBench, "each trial of a smaller block starts the transfer anew") {
  start_flashing(400);

  ecu.quirk = [&](const Bytes& request) {
    const bool dies = request.starts_with(hex("36 01")) && request.size() >= 20 && ecu.server.transfer != 0 &&
                      ecu.server.next_block == 1;
    if (dies) ecu.reboot();
    return dies;
  };
  CHECK(ask(downloading, "36 01" + std::string(120, '0')).outcome == Outcome::crash);
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].reproducer.input().size() == 20);
}

TEST_CASE_METHOD(FlashBench,
                 "a search leaves enough of a budget to confirm a finding, and triage keeps to it") {
  start_flashing(24);
  const Bytes too_long = hex("36 01") + Bytes(UDS_FLASH_PAGE + 1, 'A');
  sweep(downloading, std::vector<Bytes>(17, hex("36 01 00")));
  CHECK(ask(downloading, to_hex(too_long)).outcome == Outcome::crash);
  CHECK(ask(downloading, "36 01 00").outcome == Outcome::refused);
  CHECK(ask(extended(), "22 2A 51").outcome == Outcome::complete);
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].confirmed);
  CHECK(ecu.server.erases <= 24);
}

}  // namespace feeler::test
