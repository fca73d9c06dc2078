#include <rapidcheck.h>

#include "host/board/board.hpp"
#include "tests/rigs/simulated_ecu.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/folders.hpp"

namespace feeler::test {
namespace {

/// The default list, written again without the guard's own tables.
bool only_reads(const Bytes& request) {
  if (request.empty()) return false;
  if (request[0] == '\x10') return request.size() > 1 && hex("01 03 81 83").find(request[1]) != Bytes::npos;
  return hex("01 02 03 05 06 07 09 0A 19 22 23 24 3E").find(request[0]) != Bytes::npos;
}

/// Mostly made of bytes that mean something, since few random requests come near the list's edges.
rc::Gen<Bytes> any_request() {
  const auto byte = rc::gen::weightedOneOf<char>(
      {{4, rc::gen::elementOf(hex("00 01 02 03 04 10 10 11 14 19 22 27 2E 31 3E 81 82 83 84 E2 FF"))},
       {1, rc::gen::arbitrary<char>()}});
  return rc::gen::resize(5, rc::gen::container<Bytes>(rc::gen::resize(100, byte)));
}

struct BoardFiles {
  RealClock clock;
  TemporaryFolder folder;

  Board load(const std::string& dialect, const std::string& tables) {
    const std::string url = dialect == "uds" || dialect == "kwp" ? "can:can0?tx=0x7e0&rx=0x7e8" : "exec:true";
    write_file(folder / "b.toml", "dialect = '" + dialect + "'\n[link]\nurl = '" + url + "'\n" + tables);
    return load_board(clock, folder / "b.toml");
  }
  std::string error(const std::string& dialect, const std::string& tables) {
    return message_of<UsageError>([&] { load(dialect, tables); });
  }
  std::function<bool(ByteView)> example(const std::string& name) {
    return load_board(clock, source_folder() / "boards/examples" / name).device.allows;
  }
};

}  // namespace

TEST_CASE("nothing outside the allow-list reaches the transport, as input, set-up, probe or retry") {
  std::size_t sent = 0, refused = 0;
  CHECK(rc::check([&] {
    EcuBench bench;
    bench.ecu.random = Random(*rc::gen::arbitrary<std::uint64_t>());
    bench.start();
    bench.ecu.lose = bench.ecu.repeat = *rc::gen::element(0.0, 0.02);
    for (int count = 0; count < 10; ++count) {
      Query query{.prefix = *rc::gen::oneOf(rc::gen::just(Bytes()), any_request()),
                  .candidates = *rc::gen::container<std::vector<Bytes>>(12, any_request()),
                  .tail = *rc::gen::oneOf(rc::gen::just(Bytes()), any_request()),
                  .raw = *rc::gen::arbitrary<bool>()};
      query.setup = *rc::gen::element(Setup{}, extended(), Setup{*any_request()});
      const Answer answer = bench.runner->ask(query);
      for (std::size_t i = 0; i < answer.results.size(); ++i) {
        if (only_reads(query.input(i))) continue;
        RC_ASSERT(answer.results[i].outcome == Outcome::refused);
        ++refused;
      }
      bench.clock.sleep_for(3s);
    }
    for (const auto& heard : bench.ecu.wire) RC_ASSERT(only_reads(heard.request));
    RC_ASSERT(bench.ecu.server.modified == 0);
    sent += bench.ecu.wire.size();
  }));
  CHECK(sent > 2000);
  CHECK(refused > 2000);
}

TEST_CASE("the default list agrees with its description on every request of up to two bytes") {
  const AllowList allowed(Protocol::uds);
  for (unsigned value = 0; value < 0x10000; ++value) {
    for (const Bytes& request : {one_byte(value >> 8), one_byte(value >> 8) + one_byte(value)}) {
      if (allowed.allows(request) != only_reads(request)) FAIL(to_hex(request));
    }
  }
  CHECK_FALSE(allowed.allows(""));
}

TEST_CASE_METHOD(EcuBench, "a set-up request outside the list stops at the channel") {
  config.setup = {hex("14 FF FF FF")};
  start();
  CHECK_THAT(message_of<UsageError>([&] { ask({}, "3E 00"); }), contains("refuses the request 14 ff ff ff"));
  CHECK(ecu.count(hex("14")) == 0);
}

TEST_CASE("a service's name does not allow its most dangerous requests, whole or cut short") {
  AllowList allowed(Protocol::uds);
  allowed.allow("diagnostic-session-control");
  allowed.allow("routine-control");
  CHECK(allowed.allows(hex("10 60")));
  CHECK(allowed.allows(hex("31 01 FF 01")));
  for (const char* request : {"10 02", "10 82", "10 04", "10 84 00", "10", "31 01 FF 00", "31 81 FF 00 01",
                              "31 01 FF", "31 01 E2 00", "31 03 E2 FF", "31 01", "31"}) {
    CAPTURE(request);
    CHECK_FALSE(allowed.allows(hex(request)));
  }
  allowed.allow("programming-session");
  CHECK(allowed.allows(hex("10 82")));
  CHECK_FALSE(allowed.allows(hex("10 04")));
}

TEST_CASE("kwp's list leaves out programming, baud rates and routines") {
  const AllowList allowed(Protocol::kwp);
  for (const char* request : {"10 81", "1A 90", "21 01", "21 01 01", "21 01 05", "18 00 FF 00", "3E"})
    CHECK(allowed.allows(hex(request)));
  for (const char* request : {"10 85", "10 89", "21 01 02", "22 F1 90 04 01", "23 00 00 00 01 03", "10 81 03",
                              "10 01", "30 01", "31 01", "3B 01", "14 FF 00", "82"}) {
    CHECK_FALSE(allowed.allows(hex(request)));
  }
}

TEST_CASE_METHOD(BoardFiles,
                 "the deny-list outranks the allow-list, and sees through suppression and grouping") {
  const auto allows =
      load("uds", "[guard]\nallow = ['ecu-reset']\ndeny_hex = ['11 01', '19 8A', '22 FD ?\?']").device.allows;
  CHECK(allows(hex("11 03")));
  CHECK(allows(hex("22 00 FD 10 00")));
  for (const char* request : {"11 01", "11 81", "19 0A", "22 FD 0A", "22 F1 90 FD 10"})
    CHECK_FALSE(allows(hex(request)));
}

TEST_CASE_METHOD(BoardFiles, "what a kwp board file spells out stays allowed, and nothing like it") {
  const auto allows =
      load("kwp",
           "[guard]\nallow = ['start-routine-by-local-identifier', 'read-data-by-local-identifier 01 04']\n"
           "[diagnostics]\nsessions = ['10 89']")
          .device.allows;
  for (const char* request : {"10 89", "21 01 04", "31 01"}) CHECK(allows(hex(request)));
  for (const char* request : {"21 02 04", "31 E0", "31"}) CHECK_FALSE(allows(hex(request)));
  for (const std::string entry : {"erase-memory", "start-routine-by-local-identifier E0"})
    CHECK(load("kwp", "[guard]\nallow = ['" + entry + "']").device.allows(hex("31 E0 00")));
}

TEST_CASE("a request that erases or writes is pointed out until it has a budget") {
  AllowList allowed(Protocol::uds);
  CHECK(allowed.writers_without_budget().empty());
  allowed.allow("write-data-by-identifier F1 98");
  allowed.allow("ecu-reset");
  allowed.allow_in_setup("erase-memory");
  CHECK(allowed.writers_without_budget() ==
        std::vector<std::string>{"erase-memory", "write-data-by-identifier"});
  allowed.set_budget("erase-memory", 5);
  allowed.set_budget("write-data-by-identifier", 5);
  CHECK(allowed.writers_without_budget().empty());
}

TEST_CASE_METHOD(BoardFiles, "a mistake in the guard or a dialect's table names its line and its remedy") {
  CHECK_THAT(error("uds", "[guard]\nallow = ['ecu-rest']"), contains("b.toml:5") && contains("ecu-reset"));
  CHECK_THAT(error("uds", "[guard]\nallow = ['0x11']"), contains("write \"ecu-reset\""));
  CHECK_THAT(error("uds", "[guard]\nallow = ['manufacturer-service 34']"), contains("request-download"));
  CHECK_THAT(error("uds", "[guard]\nallow = ['routine-control 81 FF 00']"), contains("erase-memory"));
  CHECK_THAT(error("uds", "[diagnostics]\nsetup = ['27 01']"), contains("security-access"));
  CHECK_THAT(error("uds", "[diagnostics]\nsessions = ['10 03, 10 02']"), contains("refuses 10 02"));
  CHECK_THAT(error("uds", "[diagnostics]\nsessions = ['10 03, unlock 01']"), contains("[security]"));
  CHECK_THAT(error("uds", "[security]\ncommand = 'k'\n[diagnostics]\nsetup = 'unlock 02'"), contains("odd"));
  CHECK_THAT(error("uds", "[guard]\nbudget = { erase = 1 }"),
             contains("b.toml:5") && contains("erase-memory"));
  CHECK_THAT(error("uds", "[guard]\nrate = 0.1"), contains("too low"));
  CHECK_THAT(error("shim", "[guard]\nrate = 0"), contains("above zero"));
  CHECK_THAT(error("shim", "[guard]\ndeny_hex = ['1']"), contains("pairs of hex digits"));
  CHECK_THAT(error("shim", "[guard]\ndeny = ['(']"), contains("not a valid pattern"));
  CHECK_THAT(error("console", "[guard]\ndeny = 'x'\n[console]\nbinary = true"), contains("backspace"));
  CHECK_THAT(error("console", "[guard]\ndeny = 'x'\n[console]\nsetup = 'exit'"),
             contains("refuses \"exit\""));
  CHECK_THAT(error("console", "[console]\noffset = 'at \\d+'"), contains("no group"));
  CHECK_THAT(error("exit-code", "[exit_code]\ncomplete = [1]\ncrash = [1]"), contains("list it once"));
}

TEST_CASE_METHOD(BoardFiles, "every example board file loads, and those for consoles deny what does harm") {
  std::size_t count = 0;
  for (const auto& file : std::filesystem::directory_iterator(source_folder() / "boards/examples")) {
    if (file.path().extension() != ".toml") continue;
    CHECK_NOTHROW(load_board(clock, file.path()));
    ++count;
  }
  CHECK(count >= 5);

  const auto u_boot = example("u-boot.toml");
  for (const char* line : {"help", "md.b 0 10", "printenv", "version\n"}) CHECK(u_boot(line));
  for (const char* line :
       {"erase all", "era all", "help;reset", "if true; then res; fi", "mw.l 0 0", "r'e'set", "re\\set",
        "$bootcmd", "help\rreset", "rx\beset", "sav\t", "\x10", "help\x8dreset"}) {
    CAPTURE(line);
    CHECK_FALSE(u_boot(line));
  }
  const auto modem = example("at-modem.toml");
  for (const char* line : {"ATI", "AT+CSQ", "AT+CGMI"}) CHECK(modem(line));
  for (const char* line :
       {"ATD112", "atid112", "AT&W", "AT+CPIN=0", "AT+ cmgs=1", "AT+IPR=300", "AT+CSQ;D1", "A/"}) {
    CAPTURE(line);
    CHECK_FALSE(modem(line));
  }
}

TEST_CASE_METHOD(EcuBench, "the rate limit spaces out every request, the dialect's own too") {
  device_config.spacing = 50ms;
  start();
  clock.sleep_for(10s);
  sweep(extended(), std::vector<Bytes>(40, hex("22 00 00")));
  REQUIRE(ecu.wire.size() > 40);
  for (std::size_t i = 1; i < ecu.wire.size(); ++i) REQUIRE(ecu.wire[i].time - ecu.wire[i - 1].time >= 50ms);
}

}  // namespace feeler::test
