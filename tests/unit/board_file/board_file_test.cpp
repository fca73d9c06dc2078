#include "host/board/board.hpp"
#include "tests/support/catch.hpp"

using namespace feeler;

namespace {

Board load_text(RealClock& clock, ByteView content) {
  const TemporaryFolder folder;
  write_file(folder / "b.toml", content);
  return load_board(clock, folder / "b.toml");
}

constexpr const char* serial_link = "[link]\nurl = \"serial:/dev/ttyUSB0\"\n";

/// Records what is done to its control lines.
struct Lines final : Link {
  explicit Lines(std::string& into) : changes(into) {}
  std::string name() const override { return "lines"; }
  bool set_line(Line line, bool asserted) override {
    changes += std::string(line == Line::dtr ? "dtr" : "rts") + (asserted ? "+ " : "- ");
    return true;
  }
  std::string& changes;
};

}  // namespace

TEST_CASE("a board file reads the same however an editor saved it") {
  const std::string text =
      std::string("name = \"Ger\xc3\xa4t\"\n") + serial_link + "[timing]\ntimeout = \"250ms\"\n";
  std::string crlf;
  Bytes utf16 = "\xff\xfe";
  for (const char c : text) crlf += c == '\n' ? "\r\n" : std::string(1, c);
  for (const char c : crlf) utf16 += c == '\xc3' ? "" : Bytes{c == '\xa4' ? '\xe4' : c, '\0'};

  RealClock clock;
  for (const Bytes& content : {text, crlf, "\xef\xbb\xbf" + crlf, utf16}) {
    const Board board = load_text(clock, content);
    CHECK(board.device.name == "Ger\xc3\xa4t");
    CHECK(board.device.timeout == 250ms);
    CHECK(board.dialect.name == "shim");
  }
}

TEST_CASE("a mistake in a board file gets its line, its cause and a remedy") {
  const std::string link = serial_link;
  const std::vector<std::pair<std::string, std::string>> cases{
      {"[link\n", "b.toml:1: not valid TOML"},
      {"name = \"x\"\n", "\"url\" in [link] is missing; add url"},
      {"[lnik]\nurl = \"serial:x\"\n", "did you mean \"link\"?"},
      {"[link]\nurl = \"seriel:x\"\n", "b.toml:2: unknown kind of link \"seriel\"; did you mean \"serial\"?"},
      {"[link]\nurl = \"serial:x?bad=9600\"\n", "b.toml:2: unknown key \"bad\"; did you mean \"baud\"?"},
      {"[link]\nurl = \"tcp://nowhere\"\n", "is not a host and a port"},
      {link + "baud = \"fast\"\n", "b.toml:3: \"baud\" in [link] cannot be \"fast\"; give a whole number"},
      {link + "format = \"9X1\"\n", "as in 8N1"},
      {link + "[timing]\ntimeout = 500\n", "b.toml:4: \"timeout\" in [timing] needs a unit"},
      {link + "[rest]\nmethod = \"dtr\"\n", "b.toml:3: unknown table \"rest\"; did you mean \"reset\"?"},
      {link + "[reset]\nmethod = \"dts\"\n", "did you mean"},
      {link + "[reset]\nmethod = \"command\"\n", "\"command\" in [reset] is missing"},
      {"version = 2\n" + link, "install a newer feeler"},
  };
  RealClock clock;
  for (const auto& [content, complaint] : cases) {
    const std::string& text = content;
    CHECK_THAT(test::message_of<UsageError>([&] { load_text(clock, text); }), test::contains(complaint));
  }
}

TEST_CASE("a reset by a control line gives it one pulse") {
  RealClock clock;
  const auto changes_for = [&](const std::string& reset) {
    std::string changes;
    Lines link(changes);
    load_text(clock, serial_link + ("[reset]\npulse = \"1ms\"\n" + reset)).device.reset.run(&link);
    return changes;
  };
  CHECK(changes_for("method = \"dtr\"") == "dtr- dtr+ dtr- ");
  CHECK(changes_for("method = \"rts\"\ninverted = true") == "rts+ rts- rts+ ");
}

TEST_CASE("a reset command gets no shell, and its failure is explained") {
  RealClock clock;
  const TemporaryFolder folder;
  write_file(folder / "b.toml", serial_link + std::string("[reset]\ncommand = \"cat '$HOME; true'\"\n"));
  const Board board = load_board(clock, folder / "b.toml");
  CHECK_THROWS_WITH(board.device.reset.run(nullptr), test::contains("cat: '$HOME; true': No such file"));
}
