#include "host/device/diagnostic/replies.hpp"
#include "tests/rigs/simulated_ecu.hpp"
#include "tests/support/catch.hpp"

namespace feeler::test {

TEST_CASE_METHOD(EcuBench, "negative response codes become verdicts, with the reply and its code") {
  start();
  CHECK(ask({}, "22 F1 95") == Result{Outcome::complete, {}, 0x108, {}, hex("62 F1 95") + "1.4.0"});
  CHECK(ask({}, "24 F1 95") == Result{Outcome::incorrect, 0, 0x11, {}, hex("7F 24 11")});
  CHECK(ask({}, "19 55") == Result{Outcome::incorrect, 1, 0x12, {}, hex("7F 19 12")});
  CHECK(ask({}, "22 00 00") == Result{Outcome::incorrect, {}, 0x31, {}, hex("7F 22 31")});
  CHECK(ask({}, "19 02").outcome == Outcome::wrong_length);
  CHECK(ask({}, "19 17 00 00").outcome == Outcome::blocked);
  CHECK(ask(extended(), "19 17 00 00").outcome == Outcome::complete);
  CHECK(ask(extended(), "22 FD 10").outcome == Outcome::blocked);
  CHECK(link_faults() == 0);
}

TEST_CASE_METHOD(EcuBench, "a suppressed reply is told from a refusal and from a lost request") {
  start();
  CHECK(ask({}, "3E 80").outcome == Outcome::complete);
  CHECK(ask({}, "19 D5").outcome == Outcome::incorrect);
  ecu.quirk = [](const Bytes& request) { return request == hex("19 D5"); };
  CHECK(ask({}, "19 D5").outcome == Outcome::incorrect);
}

TEST_CASE_METHOD(EcuBench, "response pending is waited out, up to a limit, and busy is tried again") {
  int busy = 3;
  ecu.quirk = [&](const Bytes& request) {
    if (request == hex("22 00 01")) {
      for (const Duration after : {0s, 3s}) ecu.reply(hex("7F 22 78"), after);
      ecu.reply(hex("62 00 01 AA"), 7s);
    } else if (request == hex("22 00 02")) {
      ecu.reply(busy-- > 0 ? hex("7F 22 21") : hex("62 00 02 BB"));
    } else if (request == hex("22 00 03")) {
      for (int second = 0; second < 100; ++second) ecu.reply(hex("7F 22 78"), second * 1s);
    } else {
      return false;
    }
    return true;
  };
  start();
  CHECK(ask({}, "22 00 01").reply == hex("62 00 01 AA"));
  CHECK(ask({}, "22 00 02").reply == hex("62 00 02 BB"));
  CHECK(ecu.count(hex("22 00 01")) == 1);
  const Time began = clock.now();
  CHECK(ask({}, "22 00 03").outcome == Outcome::unknown);
  CHECK(clock.now() - began < 65s);
  CHECK(findings.empty());
}

TEST_CASE_METHOD(EcuBench, "a repeated negative reply is not credited to the next request") {
  bool repeated = false;
  ecu.quirk = [&](const Bytes& request) {
    if (request == hex("22 00 01") && !std::exchange(repeated, true)) ecu.reply(hex("7F 22 31"), 2ms);
    return false;
  };
  start();
  const auto results = sweep({}, {hex("22 00 01"), hex("22 F1 90"), hex("22 00 02")});
  CHECK(results[0].outcome == Outcome::incorrect);
  CHECK(results[1].outcome == Outcome::complete);
  CHECK(results[2].outcome == Outcome::incorrect);
  CHECK(link_faults() > 0);
}

TEST_CASE_METHOD(EcuBench, "a stray reply does not stand in for the silence after a suppressed request") {
  bool strayed = false;
  ecu.quirk = [&](const Bytes& request) {
    if (request == hex("3E 80") && !std::exchange(strayed, true)) ecu.reply(hex("7F 3E 13"));
    return false;
  };
  start();
  CHECK(ask({}, "3E 80").outcome == Outcome::complete);
}

TEST_CASE_METHOD(EcuBench, "long after a stray reply, one that takes a lost reply's place is still noticed") {
  std::optional<Bytes> victim;
  ecu.quirk = [&](const Bytes& request) {
    if (request != victim) return false;
    ecu.reply(request == hex("10 01") ? hex("50 01") : hex("7F 22 31"));
    victim.reset();
    return true;
  };
  start();
  ecu.reply(hex("7F 22 31"));
  clock.sleep_for(1s);
  sweep(extended(), std::vector<Bytes>(300, hex("22 00 01")));

  victim = hex("22 F1 90");
  CHECK(sweep(extended(), {hex("22 00 01"), hex("22 F1 90")})[1].outcome == Outcome::complete);
  victim = hex("10 01");
  CHECK(ask({}, "22 2A 51").outcome == Outcome::incorrect);
}

TEST_CASE_METHOD(EcuBench, "a request that the ECU ignores is no finding") {
  ecu.quirk = [](const Bytes& request) { return request == hex("22 00 01"); };
  start();
  for (const Setup& setup : {Setup{}, extended()}) {
    const auto results = sweep(setup, {hex("22 F1 90"), hex("22 00 01"), hex("22 00 02")});
    CHECK(results[0].outcome == Outcome::complete);
    CHECK(results[1].outcome == Outcome::unknown);
    CHECK(results[2].outcome == Outcome::incorrect);
  }
  CHECK(device->stats().resets == 0);
}

TEST_CASE_METHOD(EcuBench, "a session request lasts in a replay, but not among a search's candidates") {
  start();
  const auto results = sweep({}, {hex("10 03"), hex("22 2A 51"), hex("10 83"), hex("22 2A 51")});
  CHECK(results[1].outcome == Outcome::incorrect);
  CHECK(results[3].outcome == Outcome::incorrect);
  CHECK(sweep(extended(), {hex("10 01"), hex("22 2A 51")})[1].outcome == Outcome::complete);

  CHECK(play(GENERATE("10 03", "10 83")).outcome == Outcome::complete);
  CHECK(play("22 2A 51").outcome == Outcome::complete);
  CHECK(play("10 01").outcome == Outcome::complete);
  CHECK(play("22 2A 51").outcome == Outcome::incorrect);
  CHECK(device->stats().resets == 0);
}

TEST_CASE_METHOD(EcuBench, "tester present keeps a session open while nothing is asked") {
  start();
  play("10 03");
  clock.sleep_for(60s);
  CHECK(play("22 2A 51").outcome == Outcome::complete);
  CHECK(ecu.count(hex("10 03")) == 1);
}

TEST_CASE_METHOD(EcuBench, "a session that times out is entered again, and is no reboot") {
  SECTION("between queries, with an S3 shorter than feeler was told") {
    config.session_timeout = 60s;
    start();
    ask(extended(), "22 2A 51");
    clock.sleep_for(10s);
  }
  SECTION("while a request that the ECU ignores is waited for") {
    config.session_timeout = 60s;
    device_config.timeout = 6s;
    ecu.quirk = [](const Bytes& request) { return request == hex("22 00 01"); };
    start();
    CHECK(ask(extended(), "22 00 01").outcome == Outcome::unknown);
  }
  CHECK(ask(extended(), "22 2A 51").outcome == Outcome::complete);
  CHECK(device->stats().resets == 0);
}

TEST_CASE_METHOD(EcuBench, "an allowed reset is no finding, and the set-up is sent again after it") {
  config.allowed.allow("ecu-reset");
  config.setup = extended();
  ecu.boot_time = 4s;
  start();
  const auto results = sweep({}, {hex("11 01"), hex("22 2A 51"), hex("11 81"), hex("22 2A 51")});
  for (const Result& result : results) CHECK(result.outcome == Outcome::complete);
  CHECK(ecu.count(hex("11")) == 2);
  CHECK(device->stats().resets == 0);
}

TEST_CASE_METHOD(EcuBench, "a board's set-up that the ECU turns down is an error, and a case's is blocked") {
  SECTION("set-up") {
    config.setup = {hex("22 00 00")};
    start();
    CHECK_THAT(message_of<UsageError>([&] { ask({}, "3E 00"); }), contains("request out of range"));
  }
  SECTION("set-up") {
    start();
    CHECK(ask({hex("22 00 00")}, "19 0A").outcome == Outcome::blocked);
    CHECK(ecu.count(hex("19 0A")) == 0);
  }
}

TEST_CASE_METHOD(EcuBench, "after a lockout warning the service is not tried again") {
  config.allowed.allow("security-access");
  start();
  const auto results = sweep(extended(), {hex("27 01"), hex("27 02 00 00 00 00"), hex("27 01")});
  CHECK(results[1].outcome == Outcome::blocked);
  CHECK(results[2].outcome == Outcome::refused);
  CHECK(ecu.count(hex("27")) == 2);
}

TEST_CASE_METHOD(EcuBench, "a silent reboot is blamed, confirmed and kept with the set-up that it needs") {
  ecu.boot_time = GENERATE(0ms, 20ms, 2000ms);
  SECTION("with the active session's identifier") {}
  SECTION("with only a blocked service to show the session") {
    ecu.quirk = [&](const Bytes& request) {
      if (request == hex("22 F1 86")) ecu.reply(hex("7F 22 31"));
      return request == hex("22 F1 86");
    };
  }
  SECTION("with no way to reset the ECU") { device_config.reset = {}; }
  start();
  const auto results = sweep(extended(), {hex("19 17 05 00"), hex("19 17 05 90"), hex("19 17 05 01")});
  CHECK(results[0].outcome == Outcome::complete);
  CHECK(results[1].outcome == Outcome::crash);
  CHECK(results[2].outcome == Outcome::complete);
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].confirmed);
  CHECK(findings[0].reproducer.setup == extended());

  const Sequence steps = findings[0].reproducer.messages();
  REQUIRE(steps.size() == 2);
  CHECK(play(to_hex(steps[0])).outcome == Outcome::complete);
  CHECK(play(to_hex(steps[1])).outcome == Outcome::crash);
}

TEST_CASE_METHOD(EcuBench, "a quick reboot in the default session is found too") {
  ecu.quirk = [&](const Bytes& request) {
    if (request == hex("22 00 01")) ecu.reboot();
    return request == hex("22 00 01");
  };
  start();
  CHECK(ask({}, "22 00 01").outcome == Outcome::crash);
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].reproducer.setup.empty());
}

TEST_CASE_METHOD(EcuBench, "a boot counter shows a reboot that follows a normal reply") {
  unsigned boots = 0;
  ecu.boot_time = 0s;
  ecu.quirk = [&](const Bytes& request) {
    if (request == hex("22 01 00")) ecu.reply(hex("62 01 00") + one_byte(boots));
    if (request == hex("19 0A")) ++boots;
    return request == hex("22 01 00");
  };
  config.reboot_check = hex("22 01 00");
  start();
  CHECK(ask({}, "19 02 FF").outcome == Outcome::complete);
  CHECK(ask({}, "19 0A").outcome == Outcome::crash);
}

TEST_CASE_METHOD(EcuBench, "an ECU that stays silent has hung, and one that only stalls has not") {
  Time busy_until{};
  ecu.quirk = [&](const Bytes& request) {
    if (request == hex("22 00 01")) ecu.hung = true;
    if (request == hex("19 0A") && clock.now() >= busy_until) {
      busy_until = clock.now() + 1500ms;
      return false;
    }
    return ecu.hung || clock.now() < busy_until;
  };
  start();
  CHECK(ask({}, "19 0A").outcome == Outcome::complete);
  CHECK(findings.empty());
  CHECK(ask({}, "22 00 01").outcome == Outcome::hang);
}

TEST_CASE_METHOD(EcuBench,
                 "lost, repeated and late messages and outside reboots give no wrong verdict or finding") {
  Random choices(GENERATE(range(1, 9)));
  ecu.random = Random(choices.next());
  start();
  ecu.lose = ecu.repeat = ecu.late = 0.02;
  const Task vandal = clock.spawn([&] {
    for (;; ecu.reboot()) clock.sleep_for(20s + choices.below(40'000) * 1ms);
  });
  const std::vector<Bytes> pool{hex("22 00 01"), hex("22 F1 90"),       hex("22 2A 51"),    hex("22 FD 10"),
                                hex("22 F1"),    hex("19 02 FF"),       hex("19 02 FF 00"), hex("19 55"),
                                hex("19 D5"),    hex("19 17 00 00"),    hex("19 17 00 05"), hex("3E 80"),
                                hex("3E 00 00"), hex("23 12 00 00 04"), hex("10 03"),       hex("24 00 00")};
  std::size_t unknown = 0, total = 0;
  for (int query = 0; query < 60; ++query) {
    const Setup setup = choices.chance(0.5) ? extended() : Setup{};
    std::vector<Bytes> requests(1 + choices.below(30));
    for (Bytes& request : requests) request = choices.pick(pool);
    const auto results = sweep(setup, requests);
    for (std::size_t i = 0; i < requests.size(); ++i, ++total) {
      const auto truth = SimulatedEcu::truth(setup, requests[i]);
      unknown += results[i].outcome == Outcome::unknown ? 1 : 0;
      if (results[i].outcome == Outcome::unknown) continue;
      INFO(to_hex(requests[i]) << " in " << setup.size() << " got " << to_hex(results[i].reply.value_or("")));
      REQUIRE(results[i].outcome == (truth ? verdict_of(Protocol::uds, *truth).outcome : Outcome::complete));
      REQUIRE(results[i].reply == truth);
    }
  }
  // Some of those reboots leave no trace. This one must be noticed, and still be no finding.
  ask(extended(), "3E 00");
  ecu.reboot();
  CHECK(ask(extended(), "22 2A 51").outcome == Outcome::complete);
  CHECK(findings.empty());
  CHECK(runner->unexplained() > 0);
  CHECK(link_faults() > 100);
  CHECK(unknown < total / 100);
}

TEST_CASE_METHOD(EcuBench, "kwp has its own probe, sessions and codes") {
  config = {.allowed = AllowList(Protocol::kwp)};
  config.allowed.allow("start-diagnostic-session 89");
  config.sessions = sessions_allowed_by(config.allowed);
  bool standard = false;
  int in_progress = 2;
  ecu.quirk = [&](const Bytes& request) {
    const Bytes refusal = "\x7f" + request.substr(0, 1);
    if (request == hex("10 81") || request == hex("10 89")) {
      standard = request == hex("10 89");
      ecu.reply(hex("50") + request[1]);
    } else if (request == hex("3E")) {
      ecu.reply(hex("7E"));
    } else if (request == hex("1A 90")) {
      ecu.reply(in_progress-- > 0 ? refusal + '\x23' : hex("5A 90 01"));
    } else if (request.starts_with(hex("21")) && !standard) {
      ecu.reply(refusal + '\x80');
    } else if (request == hex("21 66")) {
      standard = false;  // it reboots
    } else {
      ecu.reply(request == hex("21 01") ? hex("61 01 07") : refusal + '\x12');
    }
    return true;
  };
  start();
  const Setup session{hex("10 89")};
  CHECK(device->info().setups == std::vector<Setup>{session, {hex("10 92")}});
  CHECK(ask({}, "1A 90").outcome == Outcome::complete);
  CHECK(ask({}, "21 01").outcome == Outcome::blocked);
  CHECK(ask(session, "21 01").outcome == Outcome::complete);
  CHECK(ask(session, "21 02") == Result{Outcome::incorrect, {}, 0x12, {}, hex("7F 21 12")});
  CHECK(ask(session, "21 66").outcome == Outcome::crash);
}

TEST_CASE_METHOD(EcuBench,
                 "a session that only tester present keeps open survives a stream of other requests") {
  const Duration s3 = GENERATE(400ms, 1500ms, 5000ms);
  const bool is_declared = GENERATE(true, false);
  if (is_declared) config.session_timeout = s3;
  Time open_until{};
  unsigned lapses = 0;
  ecu.quirk = [&](const Bytes& request) {
    if (clock.now() > open_until && std::exchange(ecu.server.session, 0) != 0) ++lapses;
    if (request[0] == '\x10' || request[0] == '\x3e') open_until = clock.now() + s3;
    return false;
  };
  device_config.spacing = 30ms;
  start();
  for (const Result& result : sweep(extended(), std::vector<Bytes>(500, hex("22 2A 51"))))
    REQUIRE(result.outcome == Outcome::complete);
  CHECK(device->stats().resets == 0);
  if (is_declared) CHECK(lapses == 0);
}

TEST_CASE_METHOD(EcuBench, "a slow reply is waited for") {
  bool announces = true;
  Bytes reply = hex("62 01 00 12");
  ecu.quirk = [&](const Bytes& request) {
    if (announces && request[0] == '\x10') ecu.reply(hex("50") + request[1] + hex("07 D0 07 D0"));
    if (request == hex("22 01 00")) {
      ecu.stall(800ms);
      ecu.reply(reply);
    }
    if (request == hex("22 01 01")) {
      ecu.reply(hex("7F 22 78"));
      ecu.reply(hex("62 01 01 12"), 15s);
    }
    return (announces && request[0] == '\x10') || request.starts_with(hex("22 01"));
  };
  SECTION("at once, if P2 and P2* were announced") {
    start();
    CHECK(ask({}, "22 01 00").reply == reply);
    CHECK(ask({}, "22 01 01").outcome == Outcome::complete);
    CHECK(ecu.count(hex("22 01")) == 2);
  }
  SECTION("after it has come late, if they were not") {
    announces = false;
    start();
    CHECK(ask({}, "22 01 00").reply == reply);
  }
  CHECK(findings.empty());
}

TEST_CASE_METHOD(EcuBench, "a reset is no finding, however late it comes, and if it breaks the link") {
  const Duration delay = GENERATE(20ms, 800ms, 3000ms);
  const bool breaks_link = GENERATE(false, true);
  ecu.boot_time = GENERATE(0ms, 500ms);
  config.allowed.allow("ecu-reset 01");
  Task restart;
  ecu.quirk = [&](const Bytes& request) {
    if (request != hex("11 01")) return false;
    ecu.reply(hex("51 01"));
    restart = clock.spawn([&] {
      clock.sleep_for(delay);
      ecu.reboot();
      if (breaks_link) ecu.disconnect(ecu.boot_time);
    });
    return true;
  };
  start();
  for (int round = 0; round < 3; ++round) {
    CHECK(ask(extended(), "11 01").outcome == Outcome::complete);
    sweep(extended(), std::vector<Bytes>(100, hex("22 2A 51")));
    clock.sleep_for(4s);
    CHECK(ask(extended(), "22 2A 51").outcome == Outcome::complete);
  }
  CHECK(device->stats().resets == 0);
  CHECK(runner->unexplained() == 0);
  CHECK(ecu.count(hex("11")) == 3);
}

TEST_CASE_METHOD(EcuBench, "a reply that does not match its request is shown") {
  config.allowed.allow("security-access 01");
  ecu.quirk = [&](const Bytes& request) {
    if (request == hex("27 01")) ecu.reply(hex("67 00 00 00 00"));
    if (request == hex("22 01 00")) ecu.reply(hex("62 01 01 AA"));
    return request == hex("27 01") || request == hex("22 01 00");
  };
  start();
  CHECK(ask({}, "27 01") == Result{.outcome = Outcome::unknown, .reply = hex("67 00 00 00 00")});
  CHECK(ecu.count(hex("27")) == 1);
  CHECK(ask({}, "22 01 00") == Result{.outcome = Outcome::unknown, .reply = hex("62 01 01 AA")});
}

TEST_CASE_METHOD(EcuBench, "a finding names the firmware, and holds its exchange and the new trouble codes") {
  ecu.quirk = [&](const Bytes& request) {
    const bool has_new_code = request == hex("19 02 FF") && ecu.crashes > 0;
    if (has_new_code) ecu.reply(hex("59 02 2F 01 03 00 09 06 07 44 08 C2 00 00 50"));
    return has_new_code;
  };
  start();
  CHECK(device->info().diagnostics->vin == "FEELER0EXAMPLE017");
  CHECK(ask(extended(), "19 17 00 80").outcome == Outcome::crash);
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].firmware == "1.4.0");
  CHECK_THAT(findings[0].log, contains("10 03 (diagnostic-session-control: extended session) -> 50 03") &&
                                  contains("(read-dtc-information) -> no reply") &&
                                  contains("new trouble code P0607-44"));
  CHECK_THAT(findings[0].log, !contains("P0103") && !contains("U0200"));
}

TEST_CASE_METHOD(EcuBench, "an ECU that never answers is a link error with a remedy") {
  ecu.lose = 1;
  CHECK_THAT(message_of<LinkError>([&] { start(); }), contains("check its power"));
}

}  // namespace feeler::test
