#include "base/endian.hpp"
#include "base/terminal.hpp"
#include "base/url.hpp"
#include "tests/support/catch.hpp"

using namespace feeler;

TEST_CASE("numbers are read and written in either byte order") {
  CHECK(big_endian_bytes(0x11223344, 3) == "\x22\x33\x44");
  CHECK(little_endian_bytes(0x81223344, 4) == "\x44\x33\x22\x81");
  CHECK(big_endian<std::uint16_t>("\x01\x82\x03\x04", 1) == 0x8203);
  CHECK(little_endian<std::uint64_t>("\x01\x02\x03\x04\x05\x06\x07\xf8", 0) == 0xf807060504030201);
}

TEST_CASE("a URL's options are decoded, and its address stays as it was written") {
  const Url url = Url::parse("serial:/dev/a%20b?baud=9%36&dtr&format=");
  CHECK(url.scheme == "serial");
  CHECK(url.address == "/dev/a%20b");
  REQUIRE(url.options.size() == 3);
  CHECK(url.options[0].value == "96");
  CHECK(url.options[1].name == "dtr");
  CHECK_FALSE(url.options[1].value);
  CHECK(url.options[2].value == "");
  CHECK(Url::parse("slcan:tcp://host:1?").address == "tcp://host:1");
  CHECK(Url::parse("exec:ls a?b", false).address == "ls a?b");
  CHECK(percent_decoded("100% %4") == "100% %4");
}

TEST_CASE("an escape sequence ends where a terminal would end it") {
  for (const std::string sequence :
       {"\x1b[1;32m", "\x1b[?2004h", "\x1b(B", "\x1b=", "\x1b]0;title\a", "\x1bP+q\x1b\\"})
    CHECK(escape_sequence_size(sequence + "text") == sequence.size());
  CHECK(escape_sequence_size("text") == 0);
  CHECK(escape_sequence_size("\x1b[1;") == 4);
  CHECK(escape_sequence_size("\x1b]no end\nnext line") == 8);
}
