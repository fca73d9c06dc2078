// The search of downloads and uploads, on the simulated ECU.
#include "host/search/transfer/transfer.hpp"
#include "base/endian.hpp"
#include "host/core/diagnostic_text.hpp"
#include "host/search/alphabet.hpp"
#include "host/search/guided/guided.hpp"
#include "host/search/survey/survey.hpp"
#include "host/search/transfer/recordings.hpp"
#include "host/search/transfer/transfer_search.hpp"
#include "tests/rigs/simulated_ecu.hpp"
#include "tests/support/catch.hpp"

namespace feeler::test {
namespace {

struct TransferBench : EcuBench {
  Sequence recording = flash_recording();
  std::string notes;
  std::unique_ptr<Strategy> search;

  void make_search() {
    const SearchOptions options{.alphabet = all_bytes(), .device = device->info()};
    search = make_transfer_search(
        options, {{recording}, UDS_MAX_MESSAGE, [this](const std::string& note) { notes += note + "\n"; }},
        make_survey(options, make_guided(options)));
  }

  /// Until the transfer's variants give way to the survey.
  void run_variants(std::uint64_t erases) {
    allow_flashing(erases);
    give(recording);
    start(true);
    const std::optional<Bytes> saved = search ? std::optional(search->save()) : std::nullopt;
    make_search();
    if (saved) REQUIRE(search->restore(*saved));
    for (;;) {
      const Query query = search->next().value();
      if (query.id != UINT64_MAX) return search->take_back(query);
      REQUIRE(ecu.wire.size() < 50'000);
      search->take(runner->ask(query));
    }
  }

  /// The ECU restarts at each request for which this is true.
  void plant(const std::function<bool(const Bytes&)>& is_fatal) {
    ecu.quirk = [this, is_fatal](const Bytes& request) {
      const bool is_too_long = request[0] == '\x36' && request.size() > 2 + UDS_FLASH_PAGE;
      const bool dies = !is_too_long && is_fatal(request);
      if (is_too_long) ecu.reply(hex("7F 36 13"));
      if (dies) ecu.reboot();
      return is_too_long || dies;
    };
  }
};

std::vector<std::string> sequences_in(const Sequence& requests, std::set<Bytes>* left_out = nullptr) {
  Recordings recordings(Protocol::uds, [](ByteView step) { return step[0] != '\x85'; });
  for (const Bytes& request : requests) recordings.add("log", {request});
  std::vector<std::string> found;
  for (const Sequence& sequence : recordings.finish()) found.push_back(describe_steps(sequence));
  if (left_out != nullptr) *left_out = recordings.left_out();
  return found;
}

}  // namespace

TEST_CASE("a recording gives its unlocks and transfers, without reads and what the guard refuses") {
  Sequence log;
  for (const char* request :
       {"10 03", "22 F1 90", "85 02", "10 02", "27 01", "3E 80", "27 02 AA", "34 00 11 10 02", "36 01 00",
        "3E 80", "36 02 00", "37", "31 01 FF 00", "34 00 31 20 10 00 00"}) {
    log.push_back(hex(request));
  }
  for (unsigned block = 1; block < 5000; ++block)
    log.push_back(hex("36") + one_byte(block) + Bytes(4096, 'x'));
  for (const char* request : {"37", "11 01", "10 03", "10 02", "27 01", "27 02 BB"})
    log.push_back(hex(request));
  std::set<Bytes> left_out;
  const std::string driver = "10 03, 10 02, unlock 01, 34 00 11 10 02, 2 blocks, 37";
  CHECK(sequences_in(log, &left_out) ==
        std::vector<std::string>{"10 03, 10 02, unlock 01", driver,
                                 driver + ", 31 01 ff 00, 34 00 31 20 10 00 00, 17 blocks"});
  CHECK(left_out == std::set{hex("85")});
}

TEST_CASE("a KWP2000 transfer has its own layout, and a counter only if the recording has one") {
  const Bytes start = hex("34 01 20 00 11 00 00 05");
  const auto fields = transfer::Start::parse(Protocol::kwp, start).value();
  CHECK(std::tuple(fields.address, fields.data_format, fields.size) == std::tuple(0x12000U, 0x11, 5U));
  CHECK(fields.encode() == start);

  transfer::Transfer plain(Protocol::kwp, {hex("10 85"), start});
  plain.maximum = plain.announced_maximum(hex("74 04"));
  CHECK(plain.steps_after(start, 9) == Sequence{hex("36 41 41 41"), hex("36 41 41"), hex("37")});

  transfer::Transfer counted(Protocol::kwp, {start, hex("36 01 AA BB"), hex("36 02 CC DD")});
  counted.maximum = counted.announced_maximum(hex("74"));
  CHECK(counted.steps_after(start, 9) ==
        Sequence{hex("36 01 AA BB"), hex("36 02 CC DD"), hex("36 03 41"), hex("37")});
}

TEST_CASE_METHOD(TransferBench, "the download's bug is found once, within 100 erases and with no wrong key") {
  SECTION("from a recording") {}
  SECTION("from the board file's start alone") { recording.resize(6); }
  SECTION("with a start that may not be varied") { config.allowed.allow_in_setup("request-download"); }
  run_variants(100);
  CAPTURE(notes, ecu.server.erases);
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].confirmed);
  CHECK(findings[0].reproducer.input().starts_with(hex("36 01")));
  CHECK(findings[0].reproducer.input().size() == 2 + UDS_FLASH_PAGE + 1);
  CHECK(ecu.server.erases <= 100);
  CHECK(ecu.server.wrong_keys == 0);
  CHECK_THAT(notes, contains("blocks of up to 130 bytes") && !contains("does not run to its end"));
}

TEST_CASE_METHOD(TransferBench, "bugs in a transfer's range, counter, format and order are found") {
  const uds_server& server = ecu.server;
  const auto is_block = [&](const Bytes& request) { return request[0] == '\x36' && server.transfer != 0; };
  const auto is_start = [](const Bytes& request) { return request[0] == '\x34' && request.size() == 11; };
  std::uint32_t address = 0;
  SECTION("a range that wraps around") {
    plant([&](const Bytes& request) {
      return is_start(request) && big_endian<std::uint32_t>(request, 3) == UDS_FLASH_START &&
             big_endian<std::uint32_t>(request, 7) >= 0U - UDS_FLASH_START;
    });
  }
  SECTION("the last address") {
    plant([&](const Bytes& request) {
      if (is_start(request)) address = big_endian<std::uint32_t>(request, 3);
      return is_block(request) && address + request.size() - 2 == UDS_FLASH_START + UDS_FLASH_SIZE;
    });
  }
  SECTION("a wide address") {
    plant([](const Bytes& request) {
      return request[0] == '\x34' && request.size() > 20 && request[2] == '\x4f';
    });
  }
  SECTION("more data than was announced") {
    plant([&](const Bytes& request) {
      return is_block(request) && request.size() > 2 && server.transfer_left == 0;
    });
  }
  SECTION("the counter's wrap") {
    plant([&](const Bytes& request) { return is_block(request) && server.next_block == 0; });
  }
  SECTION("an early exit") {
    plant([&](const Bytes& request) {
      return request[0] == '\x37' && server.transfer_left == 2 * UDS_FLASH_PAGE && server.next_block == 2;
    });
  }
  run_variants(200);
  CAPTURE(notes, ecu.server.erases);
  REQUIRE_FALSE(findings.empty());
  CHECK(findings[0].confirmed);
  CHECK_THAT(notes, contains("all its variants"));
}

TEST_CASE_METHOD(TransferBench, "variants stop at the budget, and go on from there when it is raised") {
  plant([](const Bytes&) { return false; });
  run_variants(20);
  CHECK(ecu.server.erases == 15);
  CHECK_THAT(notes, contains("has used up its budget after"));
  notes.clear();
  run_variants(100);
  CAPTURE(ecu.server.erases, ecu.wire.size());
  CHECK_THAT(notes, contains("all its variants") && !contains("has started"));
  CHECK(findings.empty());
}

TEST_CASE_METHOD(TransferBench, "a long download is cut short, and an upload is searched too") {
  recording.resize(5);
  SECTION("download") { recording.push_back(hex("34 00 44 00 00 80 00 00 10 00 00")); }
  SECTION("upload") {
    config.allowed.allow("request-upload");
    recording.push_back(hex("35 00 44 00 00 80 00 00 10 00 00"));
  }
  plant([](const Bytes&) { return false; });
  run_variants(8);
  CHECK_THAT(notes, contains("cut short") && !contains("does not run to its end"));
  CHECK(ecu.count(hex("37")) > 0);
}

TEST_CASE_METHOD(TransferBench, "a download that the ECU turns down is reported, and costs nothing more") {
  recording.erase(recording.begin() + 4);
  run_variants(100);
  CHECK_THAT(notes, contains("is not searched: the ECU answers request-download with 7f 34 70"));
  CHECK(ecu.count(hex("34")) == 1);
}

}  // namespace feeler::test
