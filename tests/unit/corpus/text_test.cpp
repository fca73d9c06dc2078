#include <algorithm>

#include "host/formats/corpus/limits.hpp"
#include "tests/support/folders.hpp"
#include "tests/unit/corpus/reading.hpp"

namespace feeler::test {
namespace {

/// Each sample holds these two, half a second apart, among frames that are not requests.
const Sequence requests = {hex("22 F1 90"), hex("2E F1 90 01 02 03 04 05 06")};

std::string sample(const char* name) {
  return read_file(source_folder() / "tests/unit/corpus/samples" / name);
}

std::vector<std::string> sample_logs() {
  std::vector<std::string> logs;
  for (const char* name : {"candump.log", "candump-screen.log", "candump-gaps.log", "hex.asc", "decimal.asc",
                           "v1.0.trc", "v1.1.trc", "v1.2.trc", "v1.3.trc", "v2.0.trc", "v2.1.trc",
                           "savvycan.csv", "kvaser.csv", "canking.txt", "canking-decimal.txt",
                           "memorator.txt", "python-can.txt", "saleae.uart", "saleae-table.uart"})
    logs.push_back(sample(name));
  return logs;
}

std::string replaced(std::string_view text, char from, std::string_view to) {
  std::string result;
  for (const char c : text) result += c == from ? to : std::string_view(&c, 1);
  return result;
}

Bytes utf16(std::string_view text, bool big_endian) {
  Bytes bytes;
  for (const unsigned char c : text) bytes += number(c, 2, big_endian);
  return bytes;
}

std::vector<Bytes> ways_to_save(std::string_view text) {
  std::string upper(text), lower(text);
  for (char& c : upper) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const std::string windows = replaced(text, '\n', "\r\n");
  return {windows,
          replaced(text, '\n', "\r"),
          replaced(text, '\n', "\r\r\n"),
          replaced(text, '\n', " \n\n"),
          replaced(text, ' ', "\t"),
          replaced(text, ' ', "\xc2\xa0"),
          "\xef\xbb\xbf" + windows,
          "\xff\xfe" + utf16(windows, false),
          "\xfe\xff" + utf16(windows, true),
          utf16(text, false),
          utf16(text, true),
          upper,
          lower,
          "Pr\xfc"
          "fstand 3, 05.03.2024\n\n" +
              std::string(text),
          std::string(text.substr(0, text.size() - 1)),
          windows + "\x1a"};
}

}  // namespace

TEST_CASE("every text log gives the board's requests and their times, with no warning") {
  for (const std::string& log : sample_logs()) {
    CAPTURE(log);
    const Reading reading = read_content(log);
    REQUIRE(reading.inputs == requests);
    CHECK(reading.entries[0].time == 0ms);
    CHECK(reading.entries[1].time == 500ms);
    CHECK_THAT(reading.notes, !contains("left out"));
  }
}

TEST_CASE("text gives the same inputs however it was saved") {
  std::vector<std::string> texts = sample_logs();
  texts.push_back(sample("requests.hex"));
  for (const std::string_view text : texts) {
    for (const Bytes& saved : ways_to_save(text)) {
      CAPTURE(escape(saved));
      CHECK(read_content(saved).inputs == requests);
    }
  }
}

TEST_CASE("a request's source is the line of its first frame, whatever the line ends") {
  for (const char* end : {"\n", "\r\n", "\r", "\r\r\n"}) {
    const Reading reading = read_content(replaced(sample("candump-screen.log"), '\n', end));
    CHECK(reading.entries.at(0).source.ends_with("log:1"));
    CHECK(reading.entries.at(1).source.ends_with("log:5"));
  }
}

TEST_CASE("a broken line is refused with its place and cause, or skipped aloud on request") {
  struct Case {
    std::string text, line, cause;
  };
  const Case cases[] = {
      {sample("candump.log"), "(1700000001.000000) can0 7E0#0322F19",
       "log:8: the data \"0322F19\" is not pairs"},
      {sample("candump.log"), "(1700000001.000000) can0 7E0#03 22 F1 90", "log:8: \"22\" follows the frame"},
      {sample("candump.log"), "(1700000001.000000) can0 F00#00", "log:8: \"F00\" is not a CAN id"},
      {sample("candump.log"), "(1700000001.0000", "log:8: the timestamp has no closing"},
      {sample("candump-gaps.log"), "can0 7E0 [4] 03 22 F1",
       "log:5: the frame should have 4 data bytes, and has 3"},
      {sample("hex.asc"), "2.0 1 7E0 Tx d 4 03 22 G1 90", "log:16: \"G1\" is not a data byte"},
      {sample("hex.asc"), "2.0 1 7E0", "log:16: Rx or Tx should follow"},
      {sample("v1.1.trc"), "6) 1600.0 Tx 07E0 4 03 22", "log:7: the frame should have 4"},
      {sample("v2.0.trc"), "5 1600.0 QQ 07E0 Tx 1 00", "log:7: \"QQ\" is not a type"},
      {sample("requests.hex"), "22 F1 9", "log:4: \"9\" has an odd number of digits"},
      {sample("requests.hex"), "22 F1 ZZ", "log:4: \"ZZ\" is not hex"},
  };
  for (const Case& c : cases) {
    const std::string text = c.text + c.line;
    CHECK_THROWS_WITH(read_content(text), contains(c.cause));
    CorpusOptions options = for_ecu();
    options.skip_broken = true;
    const Reading reading = read_content(text, options);
    CHECK(reading.inputs == requests);
    CHECK_THAT(reading.notes, contains("left out"));
  }
}

TEST_CASE("a request with a frame missing is named, and never sent in part") {
  const Reading reading = read_content(
      "can0 7E0#2104050600000000\n"
      "can0 7E0#10142EF190010203\ncan0 7E0#220B0C0D0E0F1011\n"
      "can0 7E0#10142EF190010203\ncan0 7E0#023E00\n"
      "can0 7E0#0522F1\ncan0 7E0#10142EF190010203\n");
  CHECK(reading.inputs == Sequence{hex("3E 00")});
  CHECK(reading.entries[0].source.ends_with(":5"));
  for (const char* place :
       {"log:1: left out", "log:2: left out", "log:4: left out", "log:6: left out", "log:7: left out"}) {
    CHECK_THAT(reading.notes, contains(place));
  }
}

TEST_CASE("channels are reassembled apart, and one can be chosen") {
  constexpr std::string_view log =
      "can0 7E0#1008010101010101\ncan1 7E0#1008020202020202\ncan0 7E0#210101\ncan1 7E0#210202\n";
  CorpusOptions options = for_ecu();
  const Reading both = read_content(log, options);
  CHECK(both.inputs == Sequence{Bytes(8, 1), Bytes(8, 2)});
  CHECK_THAT(both.notes, contains("--log-channel"));
  options.addresses.channel = "can1";
  CHECK(read_content(log, options).inputs == Sequence{Bytes(8, 2)});
}

TEST_CASE("extended addressing and 29-bit ids select the board's frames") {
  const CorpusOptions options{.addresses = {.can_id = CanId::of(0x18da10f1), .isotp_address = 0x12}};
  CHECK(read_content("18DA10F1#12023E00\n18DA10F1#13021101\n", options).inputs == Sequence{hex("3E 00")});
}

TEST_CASE("a log with nothing for the board is refused, with the addresses that it has") {
  CHECK_THROWS_WITH(read_content("can0 7E1#023E00\n"),
                    contains("no request to CAN id 0x7E0. It has traffic to CAN id 0x7E1 (1)"));
  CHECK_THROWS_WITH(read_content(sample("candump.log"), {}),
                    contains("the board has no address") && contains("--log-id"));
}

TEST_CASE("frames known only by a symbolic name are reported") {
  const Reading reading = read_content(sample("hex.asc") + "2.0 1 Request Tx d 3 02 3E 00\n");
  CHECK_THAT(reading.notes, contains("log:16: left out the frames named \"Request\""));
}

TEST_CASE("what a fuzzer wrote is raw, even when named on its own") {
  for (const char* name : {"id:000001,src:000000", "queue/a.hex", "crashes/x", "a.seq/1",
                           "crash-da39a3ee5e6b4b0d3255bfef95601890afd80709"}) {
    CHECK(read_content("22 F1 90\n", {}, name).inputs == Sequence{"22 F1 90\n"});
  }
}

TEST_CASE("a file that could be hex text or raw says how it was read, and --format decides") {
  for (const char* content : {"1234", "[10, 20]", "\"beef\""}) {
    const Reading reading = read_content(content, {});
    CHECK(reading.inputs == Sequence{content});
    CHECK_THAT(reading.notes, contains("--format hex"));
  }
  CHECK(read_content("1234", {.format = "hex"}).inputs == Sequence{hex("12 34")});
  CHECK(read_content("1234", {}, "a.txt").inputs == Sequence{hex("12 34")});
  CHECK_THAT(read_content("12 34\n", {}).notes, contains("read as hex text") && contains("--format raw"));
  CHECK(read_content("12 34\n", {.format = "raw"}).inputs == Sequence{"12 34\n"});
  CHECK(read_content("3E00\n\"\"\n", {}, "a.hex").inputs == Sequence{hex("3E 00"), ""});
}

TEST_CASE("ordinary inputs are raw") {
  for (const char* content : {"", "{\"a\": 1}", "AT+GMR\r\n", "GET / HTTP/1.1\r\nHost: a\r\n", "\x01\x02\xff",
                              "# note", "add 1 2\n", "a[3] = 4"}) {
    CHECK(read_content(content, {}).inputs == Sequence{content});
  }
}

TEST_CASE("firmware images and hex dumps are not taken for lists of inputs") {
  CHECK_THROWS_WITH(read_content(":020000040800F2\n:00000001FF\n", {}, "a.hex"), contains("Intel HEX"));
  CHECK_THROWS_WITH(read_content("0000   22 f1 90\n", {}, "a.txt"), contains("hex dump"));
  CHECK_THROWS_WITH(read_content("no log here", {}, "a.asc"), contains("--format"));
}

TEST_CASE("a line beyond the limit is refused") {
  CHECK_THROWS_WITH(read_content("22 F1\n" + std::string(corpus_limits::line_bytes, 'A'), {}, "a.hex"),
                    contains("a.hex:2: the line is longer"));
}

}  // namespace feeler::test
