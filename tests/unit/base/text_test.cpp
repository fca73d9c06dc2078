#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/time.hpp"
#include "base/words.hpp"
#include "tests/support/catch.hpp"

using namespace feeler;

TEST_CASE("every byte survives escaping and hex, as printable text") {
  Bytes all;
  for (unsigned byte = 0; byte < 256; ++byte) push_byte(all, byte);
  for (const char c : escape(all)) REQUIRE((c >= 0x20 && c < 0x7f));
  CHECK(unescape(escape(all), "test") == all);
  CHECK(from_hex(to_hex(all, " ")) == all);
  CHECK_FALSE(from_hex("abc"));
  CHECK_THROWS_WITH(unescape("a\\xZ", "--prefix"), test::contains("--prefix: \\xZ is not an escape"));
}

TEST_CASE("durations are read with their units") {
  CHECK(parse_duration("250ms", "") == 250ms);
  CHECK(parse_duration("1.5m", "") == 90s);
  CHECK(parse_duration("1h30m", "") == 90min);
  CHECK(parse_duration("7", "") == 7s);
  for (const char* bad : {"", "ms", "-1s", "10x", "1h30", "nan", "1e9h", "99999999d"}) {
    CHECK_THROWS_AS(parse_duration(bad, ""), UsageError);
  }
}

TEST_CASE("commands split at blanks, keep quoted words whole and expand nothing") {
  CHECK(split_words(R"(a  "b c" 'd"e' f\ g $HOME "")") ==
        CommandLine{"a", "b c", "d\"e", "f g", "$HOME", ""});
  CHECK_THROWS_AS(split_words("a 'b"), UsageError);
  const CommandLine words{"feeler", "it's here", "$(x)", ""};
  CHECK(split_words(shell_join(words)) == words);
  CHECK(shell_join({"a\x1b[2J"}) == "$'a\\x1b[2J'");
}

TEST_CASE("a mistyped word gets the nearest known one") {
  const std::vector<std::string> known{"url", "baud", "parity"};
  CHECK(suggest("baudrate", known) == "did you mean \"baud\"?");
  CHECK(suggest("pairty", known) == "did you mean \"parity\"?");
  CHECK(suggest("speed", known) == "use one of: url, baud, parity");
}
