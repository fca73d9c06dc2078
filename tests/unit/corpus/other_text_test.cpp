// Board files and dictionaries, saved as carelessly as logs are.
#include "host/formats/dictionary.hpp"
#include "host/formats/settings.hpp"
#include "tests/support/catch.hpp"

namespace feeler::test {

TEST_CASE("settings may have a title, a Markdown fence, no-break spaces and either case") {
  const Settings root = Settings::from_toml(
      "Bench 3, 05.03.2024\n```toml\n[LINK]\nParity\xc2\xa0= \"EVEN\"\nname = \"a\xc2\xa0Z\"\n```\n", "f");
  CHECK(root.table("link").choice("parity", {"none", "even"}) == 1);
  CHECK(root.table("link").text("name") == "a\xc2\xa0Z");
  CHECK(root.table("link").where("name") == "f:5");
  CHECK_NOTHROW(root.reject_unknown());
}

TEST_CASE("a mistyped setting is not taken for a title") {
  const Settings root = Settings::from_toml("dialect: uds\nname = \"a\"\n", "f");
  root.text("dialect");
  CHECK_THROWS_WITH(root.reject_unknown(), contains("f:1: not valid TOML"));
  CHECK_THROWS_WITH(Settings::from_toml("a = 1\nA = 2\n", "f"), contains("set twice"));
}

TEST_CASE("a dictionary may have a title, but a bare word is an error") {
  CHECK(parse_dictionary("Modem words, March\n\xc2\xa0KW=\"AT\\X0D\"\xc2\xa0\n", "f") ==
        std::vector<Bytes>{"AT\r"});
  CHECK_THROWS_WITH(parse_dictionary("while\n\"if\"\n", "f"), contains("f:1"));
}

}  // namespace feeler::test
