#include <algorithm>

#include "base/error.hpp"
#include "host/formats/dictionary.hpp"
#include "host/formats/image_words.hpp"
#include "tests/support/catch.hpp"

namespace feeler {
namespace {

using Words = std::vector<Bytes>;
using namespace std::string_literals;

std::string error_of(const std::function<void()>& body) {
  try {
    body();
  } catch (const UsageError& error) {
    return error.what();
  }
  return "no error";
}

TEST_CASE("a dictionary has optional names and levels, escapes and comments") {
  const std::string text = R"(# a comment
"bare"
  name = "a \"b\" \\ \x00\xff"
deep@2="level two"
hash="#"  # a remark
quotes="say "hi""
again="bare"
)";
  CHECK(parse_dictionary(text, "d") == Words{"bare", "a \"b\" \\ \0\xff"s, "#", "say \"hi\""});
  CHECK(parse_dictionary(text, "d", 2).at(2) == "level two");
}

TEST_CASE("a bad dictionary line is named") {
  const std::string line = GENERATE("word", "a=\"open", R"(a="\xZZ")", "a@x=\"b\"");
  CHECK(error_of([&] { parse_dictionary("\"fine\"\n" + line, "my.dict"); }).find("my.dict:2") !=
        std::string::npos);
}

TEST_CASE("a written dictionary reads back, whatever its bytes") {
  Words tokens;
  for (unsigned byte = 0; byte < 256; ++byte) tokens.push_back(one_byte(byte) + "# \"" + one_byte(byte));
  CHECK(parse_dictionary(format_dictionary(tokens), "d") == tokens);
}

TEST_CASE("a dictionary may be a folder, or a file with a level after its name") {
  const TemporaryFolder folder;
  write_file(folder / "one", "raw\n");
  write_file(folder / ".hidden", "no");
  CHECK(read_dictionary(folder.path()) == Words{"raw\n"});
  write_file(folder / "d", "\xef\xbb\xbf\"a\"\r\nb@1=\"b\"\r\n");
  CHECK(read_dictionary(folder / "d") == Words{"a"});
  CHECK(read_dictionary(folder / "d@1") == Words{"a", "b"});
  write_file(folder / "d", "# nothing\n");
  CHECK_THROWS_AS(read_dictionary(folder / "d"), UsageError);
}

TEST_CASE("a word that spans records is joined, whatever their order") {
  CHECK(image_contents(":020003006F7418\r\n:03000000726562C4\r\n:00000001FF\r\n", "i") == Words{"rebot"});
  CHECK(image_contents("S0030000FC\nS1060000726562C0\nS10500036F7414\nS9030000FC\n", "i") == Words{"rebot"});
}

TEST_CASE("a damaged image is an error") {
  CHECK(
      error_of([] { image_contents(":00000001FF\n:03000000726562C5\n", "fw.hex"); }).starts_with("fw.hex:2"));
  CHECK_THROWS_AS(image_contents("\177ELF and no more", "fw.elf"), UsageError);
}

TEST_CASE("whole strings come before the words of messages, and those before chance text") {
  const Words words = words_in({"\x01xKpF\0unknown command given\0AT+RST\0"s});
  const auto place = [&](const char* word) { return std::ranges::find(words, word) - words.begin(); };
  CHECK(place("AT+RST") < place("command"));
  CHECK(place("command") < place("xKpF"));
}

}  // namespace
}  // namespace feeler
