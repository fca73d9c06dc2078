// DoIP messages, and a channel against a scripted entity.
#include "base/error.hpp"
#include "tests/rigs/scripted_port.hpp"
#include "tests/support/catch.hpp"
#include "transports/doip/channel.hpp"

using namespace feeler;
using test::contains;
using test::hex;

namespace {

Bytes activation(std::string_view code) {
  return hex("02fd 0006 00000009 0e00 1001") + hex(code) + hex("00000000");
}
Bytes refusal(std::string_view code) { return hex("02fd 8003 00000005 1001 0e00") + hex(code); }
Bytes ack() { return hex("02fd 8002 00000005 1001 0e00 00"); }
Bytes reply() { return hex("02fd 8001 00000006 1001 0e00 7e00"); }

/// Answers each message with the next of its answers.
class Entity final : public test::ScriptedPort {
 public:
  using ScriptedPort::ScriptedPort;

  void write(ByteView bytes) override {
    if (heard.size() < answers.size()) say_at(clock_.now() + 1ms, answers[heard.size()]);
    heard.emplace_back(bytes);
  }
  Bytes read(Time deadline) override {
    if (closes && heard.size() == answers.size()) throw LinkError("closed", "");
    return ScriptedPort::read(deadline);
  }

  std::vector<Bytes> answers, heard;
  bool closes = false;
};

struct DoipRig {
  explicit DoipRig(std::vector<Bytes> answers) {
    entity->answers = std::move(answers);
    channel = open_doip(clock, std::move(entity.owned), {.target = 0x1001});
  }
  std::optional<Bytes> receive() { return channel->receive(clock.now() + 100ms); }

  SimulatedClock clock;
  test::Lent<Entity> entity{clock};
  std::unique_ptr<Channel> channel;
};

}  // namespace

TEST_CASE("DoIP messages are found however the stream is cut, and after garbage") {
  const Bytes stream = "junk" + ack() + hex("02fd 8001 ffffffff") + reply();
  for (std::size_t piece = 1; piece <= stream.size(); ++piece) {
    doip::Decoder decoder;
    Bytes found;
    for (std::size_t at = 0; at < stream.size(); at += piece) {
      decoder.feed(stream.substr(at, piece));
      while (const auto message = decoder.next()) found += encode(*message);
    }
    CHECK(found == ack() + reply());
    CHECK(decoder.skipped() == 12);
  }
}

TEST_CASE("routing is activated, and an acknowledgement and a reply may share a segment") {
  DoipRig rig({activation("10"), ack() + reply()});
  CHECK(rig.channel->send(hex("3e00")));
  CHECK(rig.receive() == hex("7e00"));
  CHECK(rig.entity->heard ==
        std::vector{hex("02fd 0005 00000007 0e00 00 00000000"), hex("02fd 8001 00000006 0e00 1001 3e00")});
}

TEST_CASE("an activation that awaits confirmation is asked for again") {
  CHECK(DoipRig({activation("11"), activation("11"), activation("10")}).entity->heard.size() == 3);
}

TEST_CASE("a refused or unanswered activation says what to change") {
  CHECK_THROWS_WITH(DoipRig({activation("00")}), contains("set \"source\""));
  CHECK_THROWS_WITH(DoipRig({hex("03fc 0000 00000001 00")}), contains("set \"version\""));
  CHECK_THROWS_WITH(DoipRig({}), contains("did not answer"));
}

TEST_CASE("an alive check is answered while the caller is busy elsewhere") {
  DoipRig rig({activation("10")});
  rig.entity->say(hex("02fd 0007 00000000"));
  rig.clock.sleep_for(10ms);
  CHECK(rig.entity->heard.back() == hex("02fd 0008 00000002 0e00"));
}

TEST_CASE("replies of other ECUs, and to other testers, are ignored") {
  DoipRig rig({activation("10"),
               ack() + hex("02fd 8001 00000005 1002 0e00 7e") + hex("02fd 8001 00000005 1001 0e01 7e")});
  CHECK(rig.channel->send(hex("3e00")));
  CHECK(!rig.receive());
}

TEST_CASE("a gateway's passing trouble is a fault, and an unknown target an error") {
  DoipRig rig({activation("10"), refusal("05"), refusal("06"), refusal("03")});
  CHECK(!rig.channel->send("a"));
  CHECK(!rig.channel->send("a"));
  CHECK(rig.channel->stats().faults == FaultCounts{{"full gateway buffer", 1}, {"undelivered messages", 1}});
  CHECK_THROWS_WITH(rig.channel->send("a"), contains("no ECU at 0x1001"));
}

TEST_CASE("a reply with no acknowledgement costs no wait") {
  DoipRig rig({activation("10"), reply()});
  CHECK(rig.channel->send(hex("3e00")));
  CHECK(rig.clock.now() < Time{10ms});
}

TEST_CASE("the last reply before a connection closes is still delivered") {
  DoipRig rig({activation("10"), ack() + reply()});
  rig.entity->closes = true;
  CHECK(rig.channel->send(hex("3e00")));
  CHECK(rig.receive() == hex("7e00"));
  CHECK_THROWS_AS(rig.receive(), LinkError);
}

TEST_CASE("a server that answers with something other than DoIP is quoted") {
  CHECK_THROWS_WITH(DoipRig({"HTTP/1.1 400 Bad Request\r\n"}),
                    contains("400 Bad Request") && contains("not DoIP"));
}
