// Telnet's escaping, and the line control that a pty behind a real server cannot show.
#include "tests/rigs/scripted_port.hpp"
#include "tests/support/catch.hpp"
#include "transports/rfc2217/stream.hpp"
#include "transports/rfc2217/telnet.hpp"

using namespace feeler;
using test::hex;

namespace {

/// Agrees to RFC 2217, and runs at 9600 baud whatever it is told.
class Server final : public test::ScriptedPort {
 public:
  explicit Server(Clock& clock) : ScriptedPort(clock) { say("Welcome\r\n" + hex("fffd2c fffd18 fffb01")); }

  void write(ByteView bytes) override {
    heard += bytes;
    if (bytes.starts_with(hex("fffa2c01"))) say(hex("fffa2c65 00002580 fff0"));
  }

  Bytes heard;
};

}  // namespace

TEST_CASE("telnet commands are parted from data however the stream is cut") {
  const Bytes stream = hex("61 ffff fffbff fff1 62 fffa2c 6a ffff fff0 63");
  for (std::size_t cut = 0; cut < stream.size(); ++cut) {
    telnet::Decoder decoder;
    auto parts = decoder.feed(stream.substr(0, cut));
    const auto rest = decoder.feed(stream.substr(cut));
    parts.commands.insert(parts.commands.end(), rest.commands.begin(), rest.commands.end());
    CHECK(parts.data + rest.data == hex("61 ff 62 63"));
    CHECK(parts.commands ==
          std::vector<telnet::Command>{{telnet::will, 0xFF}, {telnet::subnegotiation, 44, hex("6aff")}});
  }
}

TEST_CASE("a terminal server's banner is dropped, its other options refused, and its lines driven") {
  SimulatedClock clock;
  test::Lent<Server> server(clock);
  const auto port = open_rfc2217(clock, std::move(server.owned), {.baud = 9600});
  CHECK(port->read(clock.now() + 1s).empty());
  CHECK_THAT(server->heard, test::contains(hex("fffc18 fffe01")));

  server->heard.clear();
  port->set_line(Line::dtr, false);
  port->set_line(Line::rts, true);
  port->set_line(Line::brk, true);
  port->write(hex("ff"));
  CHECK(server->heard == hex("fffa2c0509fff0 fffa2c050bfff0 fffa2c0505fff0 ffff"));
}

TEST_CASE("a terminal server that keeps another baud rate is an error") {
  SimulatedClock clock;
  CHECK_THROWS_WITH(open_rfc2217(clock, std::make_unique<Server>(clock), {.baud = 250'000}),
                    test::contains("250000 baud"));
}
