// Rack files, and the commands that they name.
#include "host/board/board.hpp"
#include "tests/support/catch.hpp"
#include "transports/busy_error.hpp"
#include "transports/serial.hpp"

namespace feeler::test {
namespace {

struct RackFile {
  std::vector<Board> load(const std::string& text) {
    write_file(path, text);
    return load_boards(clock, path);
  }
  std::string error_of(const std::string& text) {
    return message_of<UsageError>([&] { load(text); });
  }
  bool has(const std::string& name) const { return std::filesystem::exists(folder / name); }

  RealClock clock;
  TemporaryFolder folder;
  std::string path = folder / "rack.toml";
};

constexpr const char* two_boards = R"(
link = { url = "serial:missing-{name}", baud = 9600 }
timing = { timeout = "1s", settle = "7ms" }
reset.method = "dtr"
power.command = ["touch", "powered-{name}-{port}; $HOME"]
hooks = { acquire = ["touch", "acquired-{name}"], release = ["touch", "released-{name}"] }

[[board]]
name = "left"
vars.port = 1

[[board]]
link.url = "tcp://127.0.0.1:1"
timing.timeout = "2s"
firmware = "v2"
vars.port = "two"
)";

TEST_CASE_METHOD(RackFile, "a board takes what it does not set from the top of the rack file") {
  const auto boards = load(two_boards);
  REQUIRE(boards.size() == 2);
  CHECK((boards[0].device.timeout == 1s && boards[1].device.timeout == 2s && boards[1].device.settle == 7ms));
  CHECK(boards[1].device.firmware == "v2");
  CHECK(boards[1].spec == path + "#board-2");
  CHECK(load_board(clock, boards[1].spec).device.timeout == 2s);
  CHECK_THAT(message_of([&] { load_board(clock, path); }),
             contains("rack of 2") && contains("rack.toml#left"));
  CHECK_THAT(message_of([&] { load_board(clock, path + "#lefr"); }), contains("did you mean"));
}

TEST_CASE_METHOD(RackFile, "commands get the board's variables, and never meet a shell") {
  for (const Board& board : load(two_boards)) board.device.power_cycle();
  CHECK((has("powered-left-1; $HOME") && has("powered-board-2-two; $HOME")));
}

TEST_CASE_METHOD(RackFile, "a board is acquired and locked when it is opened, and released at the end") {
  {
    const auto boards = load(two_boards);
    CHECK_FALSE(has("acquired-left"));
    CHECK_THROWS_WITH(Device(clock, {.open_link = boards[0].device.open_link,
                                     .make_dialect = boards[0].device.make_dialect,
                                     .take_lease = boards[0].device.take_lease})
                          .connect(),
                      contains("does not exist"));
    CHECK((has("acquired-left") && !has("released-left")));
    CHECK_THROWS_AS(load(two_boards)[0].device.take_lease(), BusyError);
    CHECK_FALSE(has("released-left"));
  }
  CHECK((has("released-left") && !has("released-board-2")));
}

TEST_CASE_METHOD(RackFile,
                 "a board is released after an acquire hook that was cut short, not after one that failed") {
  const std::string start = "link.url = 'serial:missing'\n[hooks]\nrelease = ['touch', 'released']\n";
  CHECK_THROWS_WITH(load(start + "acquire = ['false']")[0].device.take_lease(),
                    contains("exited with status 1"));
  CHECK_FALSE(has("released"));
  // The timeout is the release hook's too.
  CHECK_THROWS_WITH(load(start + "acquire = ['sleep', '600']\ntimeout = '2s'")[0].device.take_lease(),
                    contains("ran out of time"));
  CHECK(has("released"));
}

TEST_CASE_METHOD(RackFile, "mistakes in a rack file are named with their line") {
  const std::string start = "link.url = 'serial:a'\n";
  CHECK_THAT(error_of(start + "link.buad = 1\n[[board]]\n[[board]]"),
             contains("rack.toml:2: unknown key \"buad\""));
  CHECK_THAT(error_of(start + "[[board]]\n[[board]]\npower.comand = ['x']"),
             contains("rack.toml:4") && contains("\"command\""));
  CHECK_THAT(error_of(start + "[[board]]\nname = 'a'\n[[board]]\nname = 'a'"),
             contains("rack.toml:5") && contains("earlier board"));
  CHECK_THAT(error_of(start + "power.command = 'x {port}'\n[[board]]\nvars.port = 1\n[[board]]"),
             contains("rack.toml:5: this board has no value for {port}"));
  CHECK_THAT(error_of(start + "power.off = ['x']"), contains("\"on\" in [power] is missing"));
  CHECK_THAT(error_of(start + "board = []"), contains("lists no board"));
}

TEST_CASE("a USB serial number finds its port under any name, and must be unique") {
  const std::vector<SerialPortInfo> ports{{.path = "/dev/ttyS0"},
                                          {.path = "/dev/ttyUSB3", .usb_serial = "A1"},
                                          {.path = "/dev/ttyUSB4", .usb_serial = "B2"},
                                          {.path = "/dev/ttyUSB5", .usb_serial = "B2"}};
  CHECK(find_usb_port(ports, "A1") == "/dev/ttyUSB3");
  CHECK_THROWS_WITH(find_usb_port(ports, "B2"), contains("by-id"));
  CHECK_THROWS_WITH(find_usb_port(ports, "C3"), contains("feeler ports"));
}

}  // namespace
}  // namespace feeler::test
