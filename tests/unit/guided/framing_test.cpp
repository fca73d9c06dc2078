#include <map>

#include "base/error.hpp"
#include "host/formats/framing_settings.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/guided/driving.hpp"

namespace feeler::driving {
namespace {

Framing declared(std::string_view toml) {
  const Settings root = Settings::from_toml(toml, "board.toml");
  Framing framing = read_framing(root).value();
  root.reject_unknown();
  return framing;
}

Bytes hex(std::string_view text) { return from_hex(text).value(); }

Framing modbus() { return declared("[checksum]\nkind = 'crc16-modbus'"); }

/// 7E, a length, a payload that starts with 42, and a CRC. With `streaming`, short frames are incomplete.
Subject receiver(bool streaming) {
  return [streaming, framing = modbus()](ByteView input) -> Result {
    if (!input.empty() && input[0] != 0x7e) return {Outcome::incorrect};
    if (input.size() < 2 || input.size() < byte_at(input, 1) + 4U)
      return {streaming ? Outcome::incomplete : Outcome::incorrect};
    const bool right = input.size() == byte_at(input, 1) + 4U && input[1] != 0 && input[2] == 0x42;
    return {right && framing.unwrap(input) ? Outcome::complete : Outcome::incorrect};
  };
}

TEST_CASE("each checksum gives its published check value") {
  const std::map<std::string_view, std::uint32_t> checks{{"crc32", 0xcbf43926},
                                                         {"crc32c", 0xe3069283},
                                                         {"crc32-mpeg2", 0x0376e6e7},
                                                         {"crc16-ccitt-false", 0x29b1},
                                                         {"crc16-xmodem", 0x31c3},
                                                         {"crc16-kermit", 0x2189},
                                                         {"crc16-x25", 0x906e},
                                                         {"crc16-mcrf4xx", 0x6f91},
                                                         {"crc16-modbus", 0x4b37},
                                                         {"crc16-arc", 0xbb3d},
                                                         {"crc16-dnp", 0xea82},
                                                         {"crc8", 0xf4},
                                                         {"crc8-maxim", 0xa1},
                                                         {"crc8-sae-j1850", 0x4b},
                                                         {"crc8-autosar", 0xdf},
                                                         {"crc8-dvb-s2", 0xbc},
                                                         {"fletcher8", 0xdd15},
                                                         {"sum16", 0x01dd},
                                                         {"sum8", 0xdd},
                                                         {"sum8-negated", 0x23},
                                                         {"sum8-inverted", 0x22},
                                                         {"xor8", 0x31}};
  for (const ChecksumKind& kind : checksum_kinds()) {
    INFO(kind.name);
    CHECK((kind.compute("123456789") & ((1ULL << 8 * kind.size) - 1)) == checks.at(kind.name));
  }
}

TEST_CASE("a board file declares Modbus, NMEA and UBX frames") {
  CHECK(modbus().wrap(hex("01030000000a")) == hex("01030000000ac5cd"));
  CHECK(declared("[checksum]\nkind = 'nmea'").wrap("$PMTK220,1000") == "$PMTK220,1000*1F\r\n");
  const Framing ubx =
      declared("[checksum]\nkind = 'fletcher8'\nstart = 2\n[length]\nat = 4\nsize = 2\norder = 'little'");
  CHECK(ubx.wrap(hex("b562 0608 ffff 6400 0100 0100")) == hex("b562 0608 0600 6400 0100 0100 7a12"));
  CHECK(declared("[checksum]\nkind = 'sum8'\n[length]\nat = 0\nstart = 0\ncounts_checksum = true")
            .wrap("?\x01") == "\x03\x01\x04");
}

TEST_CASE("a wrong declaration is an error") {
  const char* toml = GENERATE("[checksum]\nkind = 'crc17'", "[checksum]\nstart = 1", "[length]\nsize = 2",
                              "[length]\nat = 1\nsize = 9", "[checksum]\nkind = 'xor8'\nfrom = 1");
  CHECK_THROWS_AS(declared(toml), UsageError);
}

TEST_CASE("three samples are enough to infer any checksum") {
  for (std::size_t kind = 0; kind < checksum_kinds().size(); ++kind) {
    for (const Checksum& layout : {Checksum{kind, 0, true}, Checksum{kind, 2, false, false, "", "\x03"},
                                   Checksum{kind, 1, true, true, "*", "\r\n"}}) {
      const Framing truth{layout, LengthField{.at = 1, .excess = 2}};
      const Framing found =
          infer_framing({truth.wrap("$?first"), truth.wrap("$?the second"), truth.wrap("$?3rd one")});
      INFO(truth.describe());
      CHECK(found.wrap("$?another body") == truth.wrap("$?another body"));
    }
  }
}

TEST_CASE("no checksum is inferred from two samples, or from inputs that have none") {
  CHECK(infer_framing({modbus().wrap("first"), modbus().wrap("second")}).empty());
  CHECK(infer_framing({"aa", "bb", "cc"}).empty());
  Random random(1);
  for (int round = 0; round < 100; ++round) {
    std::vector<Bytes> samples(3);
    for (Bytes& sample : samples) sample = std::to_string(random.next()) + "\n";
    CHECK(infer_framing(samples).empty());
  }
}

TEST_CASE("the search gets past a declared checksum, and keeps whole frames") {
  const bool streaming = GENERATE(true, false), length = GENERATE(true, false);
  if (!streaming && !length) return;
  INFO(streaming << length);
  SearchOptions with = options(all_bytes());
  with.framing = modbus();
  with.prefix = streaming ? "" : "\x7e";
  if (length) with.framing->length = LengthField{.at = 1, .excess = 2};
  Driver driver(with, receiver(streaming));
  driver.shuffled = true;
  CHECK(driver.runs_valid([](const Input& input) { return input.size() > 10; }));
  CHECK(!driver.runs([&](const Input& input) { return input.size() > with.max_len; }, 20'000));
  REQUIRE(!driver.kept.empty());
  for (const Case& valid : driver.kept) CHECK(driver.subject(valid.input()).outcome == Outcome::complete);
}

TEST_CASE("seeds that arrive late reveal the checksum, and a resumed search remembers it") {
  Driver driver(options(all_bytes()), receiver(true)), resumed(options(all_bytes()), receiver(true));
  driver.run(5'000);
  for (const char* body : {"7e0142", "7e024207", "7e03420809"})
    driver.strategy->add_seed({{}, modbus().wrap(hex(body))});
  const auto is_long = [](const Input& input) { return input.size() > 10; };
  CHECK(driver.runs_valid(is_long, 50'000));
  REQUIRE(resumed.strategy->restore(driver.strategy->save()));
  CHECK(resumed.strategy->learned().framing.find("crc16-modbus") != std::string::npos);
  CHECK(resumed.runs_valid(is_long, 50'000));
}

}  // namespace
}  // namespace feeler::driving
