// ISO-TP channels on a simulated bus, and slcan adapters.
#include <set>

#include "base/error.hpp"
#include "tests/rigs/scripted_port.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/buses/node.hpp"
#include "transports/can/isotp_channel.hpp"
#include "transports/can/slcan.hpp"
#include "transports/channel_stream.hpp"

using namespace feeler;
using test::contains;
using test::hex;
using test::Node;

namespace {

constexpr CanId tester{0x7E0}, ecu{0x7E8};

struct Rig {
  explicit Rig(const IsoTpSettings& settings = {.tx = tester, .rx = ecu})
      : channel(open_isotp(clock, std::move(node.owned), settings)) {}

  void answer_first_frames_with(const std::vector<std::string>& flows) {
    node->on_send = [this, flows](const CanFrame& frame) {
      if (byte_at(frame.data, 0) >> 4 != 1) return;
      for (std::size_t i = 0; i < flows.size(); ++i) node->deliver({ecu, hex(flows[i])}, (i + 1) * 600ms);
    };
  }
  std::optional<Bytes> receive() { return channel->receive(clock.now() + 100ms); }
  FaultCounts faults() const { return channel->stats().faults; }

  SimulatedClock clock;
  test::Lent<Node> node{clock};
  std::unique_ptr<Channel> channel;
};

/// A rig with a second channel that sends every message back.
struct EchoRig : Rig {
  explicit EchoRig(IsoTpSettings settings) : Rig(settings) {
    std::swap(settings.tx, settings.rx);
    std::swap(settings.format.address, settings.rx_address);
    far_channel = open_isotp(clock, std::move(far.owned), settings);
    node->on_send = [this](const CanFrame& frame) { far->deliver(frame); };
    far->on_send = [this](const CanFrame& frame) { node->deliver(frame); };
    echo = clock.spawn([this] {
      for (;;) far_channel->send(heard.emplace_back(far_channel->receive(never).value()));
    });
  }

  test::Lent<Node> far{clock};
  std::unique_ptr<Channel> far_channel;
  std::vector<Bytes> heard;
  Task echo;
};

class SlcanAdapter final : public test::ScriptedPort {
 public:
  using ScriptedPort::ScriptedPort;
  void write(ByteView bytes) override {
    *heard += bytes;
    if (acknowledges) say(bytes == refuses || bytes.ends_with("C\r") ? "\a" : "\r");
  }

  std::shared_ptr<Bytes> heard = std::make_shared<Bytes>();
  bool acknowledges = true;
  Bytes refuses;
};

}  // namespace

TEST_CASE("messages cross a bus both ways in every format") {
  const std::vector<IsoTpSettings> all{{.tx = tester, .rx = ecu, .max_message = 70'000},
                                       {.tx = CanId::of(0x18DA10F1),
                                        .rx = CanId::of(0x18DAF110),
                                        .format = {.padding = 0xAA},
                                        .block_size = 3,
                                        .st_min = 2ms,
                                        .max_message = 70'000},
                                       {.tx = tester,
                                        .rx = ecu,
                                        .format = {.frame_size = 64, .address = 0x12},
                                        .rx_address = 0xF1,
                                        .fd = true,
                                        .block_size = 1,
                                        .max_message = 70'000}};
  for (const IsoTpSettings& settings : all) {
    EchoRig rig(settings);
    for (const std::size_t size : {1, 6, 7, 8, 61, 62, 63, 4095, 4096, 70'000}) {
      const Bytes message = test::random_bytes(size, size);
      REQUIRE(rig.channel->send(message));
      REQUIRE((rig.receive() == message));
    }
    CHECK(rig.faults().empty());
    CHECK(rig.node->sent.back().second.fd == settings.fd);
  }
}

TEST_CASE("a sender waits out wait frames, keeps STmin and stops at the end of a block") {
  Rig rig;
  rig.answer_first_frames_with({"310000", "310000", "300314"});
  CHECK(!rig.channel->send(Bytes(100, 'x')));
  std::vector<Duration> times;
  for (const auto& [time, frame] : rig.node->sent) times.push_back(time - Time{});
  CHECK(times == std::vector<Duration>{0ms, 1800ms, 1820ms, 1840ms});
  CHECK(rig.faults() == FaultCounts{{"missing flow control", 1}});
}

TEST_CASE("a peer that refuses a message or waits for ever costs one counted fault") {
  Rig rig({.tx = tester, .rx = ecu, .max_waits = 2});
  rig.answer_first_frames_with({"320000"});
  CHECK(!rig.channel->send("too long for it"));
  rig.answer_first_frames_with({"310000", "310000", "310000", "300000"});
  CHECK(!rig.channel->send("never let through"));
  CHECK(rig.faults() == FaultCounts{{"messages too long for the peer", 1}, {"endless wait frames", 1}});
  CHECK(rig.node->sent.size() == 2);
}

TEST_CASE("flow control from before a message does not let it through") {
  Rig rig;
  rig.node->deliver({ecu, hex("300000")}, 0ms);
  CHECK(!rig.channel->send("more than one frame"));
  CHECK(rig.node->sent.size() == 1);
}

TEST_CASE("other traffic is ignored, and does not put off the deadline") {
  Rig rig({.tx = tester, .rx = ecu, .format = {.address = 0x10}, .rx_address = 0xF1});
  for (int ms = 0; ms < 1000; ++ms) {
    rig.node->deliver({{0x7E9}, hex("f1 02 5003")}, ms * 1ms);
    rig.node->deliver({{ecu.value, true}, hex("f1 02 5003")}, ms * 1ms);
    rig.node->deliver({ecu, hex("f2 02 5003")}, ms * 1ms);
  }
  CHECK(!rig.receive());
  CHECK(rig.clock.now() == Time{100ms});
  CHECK(rig.faults().empty());
}

TEST_CASE("a reply that began in time is awaited to its end, but not one that stalls") {
  Rig rig;
  rig.node->deliver({ecu, hex("1008") + "123456"}, 90ms);
  rig.node->deliver({ecu, hex("21") + "78"}, 900ms);
  CHECK(rig.receive() == "12345678");
  rig.node->deliver({ecu, hex("1008") + "123456"});
  CHECK(!rig.receive());
  CHECK(rig.faults() == FaultCounts{{"unfinished messages", 1}});
}

TEST_CASE("a peer that only ever begins messages cannot hold a receiver") {
  Rig rig;
  for (int i = 0; i < 100; ++i) rig.node->deliver({ecu, hex("1008") + "123456"}, i * 500ms);
  CHECK(!rig.receive());
  CHECK(rig.clock.now() <= Time{1100ms});
}

TEST_CASE("lost, repeated and overtaken frames are counted, and never make a wrong message") {
  for (const std::uint8_t block_size : {0, 4}) {
    EchoRig rig({.tx = tester, .rx = ecu, .block_size = block_size, .frame_gap = 300us});
    Random random(block_size);
    const auto unreliable = [&random](Node* to) {
      return [&random, to](const CanFrame& frame) {
        if (random.chance(0.005)) return;
        to->deliver(frame, random.chance(0.005) ? 900us : 250us);
        if (random.chance(0.005)) to->deliver(frame);
      };
    };
    rig.node->on_send = unreliable(rig.far.peer);
    rig.far->on_send = unreliable(rig.node.peer);

    std::set<Bytes> sent;
    for (int round = 0; round < 300; ++round) {
      const Bytes message = *sent.insert(test::random_bytes(1 + random.below(300), round)).first;
      std::optional<Bytes> reply;
      for (int attempt = 0; reply != message; ++attempt) {
        REQUIRE(attempt < 30);
        rig.channel->send(message);
        while (reply != message && (reply = rig.channel->receive(rig.clock.now() + 2s)))
          REQUIRE(sent.contains(*reply));
      }
    }
    for (const Bytes& message : rig.heard) REQUIRE(sent.contains(message));
    CHECK(rig.faults()["frames out of sequence"] > 0);
    CHECK(rig.faults()["repeated frames"] > 0);
  }
}

TEST_CASE("a full transmit queue is retried and counted") {
  Rig rig;
  rig.node->full_until = Time{50ms};
  CHECK(rig.channel->send("a"));
  rig.node->full_until = never;
  CHECK(!rig.channel->send("b"));
  CHECK(rig.node->sent.size() == 1);
  CHECK(rig.faults() == FaultCounts{{"full transmit queue", 2}});
}

TEST_CASE("bus-off is waited out, and is a link error rather than silence if it lasts") {
  Rig rig;
  rig.node->off_until = Time{200ms};
  CHECK(rig.channel->send("a"));
  CHECK(rig.node->sent.at(0).first >= Time{200ms});
  rig.node->off_until = never;
  CHECK_THAT(test::message_of<LinkError>([&] { rig.receive(); }), contains("can9 is bus-off"));
}

TEST_CASE("a stream over a channel splits long writes and joins what has arrived") {
  EchoRig rig({.tx = tester, .rx = ecu, .max_message = 7});
  const auto stream = stream_over(std::move(rig.channel));
  stream->write("0123456789");
  rig.clock.sleep_for(10ms);
  CHECK(rig.heard == std::vector<Bytes>{"0123456", "789"});
  CHECK(stream->read(never) == "0123456789");
}

TEST_CASE("slcan lines of every kind are written and read") {
  const std::vector<std::pair<std::string, CanFrame>> lines{
      {"t7E03021003", {tester, hex("021003")}},
      {"T000007E01AB", {{0x7E0, true}, hex("ab")}},
      {"r1230", {.id = {0x123}, .remote = true}},
      {"d7E09" + std::string(24, '0'), {tester, Bytes(12, 0), true}},
      {"B18DA10F1F" + std::string(128, '0'), {CanId::of(0x18DA10F1), Bytes(64, 0), true, true}}};
  for (const auto& [line, frame] : lines) {
    CHECK(to_slcan(frame) == line);
    CHECK(from_slcan(line) == frame);
    CHECK(from_slcan(line + "ea5f") == frame);
  }
  for (const auto* bad : {"", "t", "t7E0", "t7E0202", "t7E01021", "t8001AA", "t7E09000000000000000000000000",
                          "t7G01AA", "x7E01AA"}) {
    CHECK(!from_slcan(bad));
  }
}

TEST_CASE("a slcan adapter is put on the bus and taken off, whether or not it acknowledges") {
  SimulatedClock clock;
  test::Lent<SlcanAdapter> adapter(clock);
  adapter->acknowledges = GENERATE(true, false);
  const auto heard = adapter->heard;
  auto bus = open_slcan(clock, std::move(adapter.owned), {.bitrate = 500'000, .data_bitrate = 2'000'000});
  adapter->say("z\rt7E8\rt7E8202\r\at7E");
  adapter->say_at(clock.now() + 1ms, "820250\r");
  CHECK(bus->receive(never) == CanFrame{ecu, hex("0250")});
  CHECK(bus->stats().faults == FaultCounts{{"damaged frames", 1}, {"full transmit queue", 1}});
  bus.reset();
  CHECK(*heard == "_\rC\rS6\rY2\rO\rC\r");
}

TEST_CASE("a slcan adapter that refuses the bit rate is an error") {
  SimulatedClock clock;
  test::Lent<SlcanAdapter> adapter(clock);
  adapter->refuses = "S8\r";
  CHECK_THROWS_WITH(open_slcan(clock, std::move(adapter.owned), {.bitrate = 1'000'000}), contains("\"S8\""));
}

TEST_CASE("frames go to a slcan adapter no faster than its bus can carry them") {
  SimulatedClock clock;
  const auto bus = open_slcan(clock, std::make_unique<SlcanAdapter>(clock), {.bitrate = 125'000});
  const Time start = clock.now();
  for (int i = 0; i < 1000; ++i) bus->send({tester, Bytes(8, 0)});
  const Duration frame_without_stuff_bits = Duration(111s) / 125'000;
  CHECK(clock.now() - start > 1000 * frame_without_stuff_bits);
}

TEST_CASE("a slcan adapter is restarted after bus-off, but not for ever") {
  SimulatedClock clock;
  test::Lent<SlcanAdapter> adapter(clock);
  adapter->acknowledges = false;
  const auto bus = open_slcan(clock, std::move(adapter.owned), {});
  adapter->say("sb256256\r");
  CHECK(!bus->receive(clock.now() + 1s));
  CHECK(adapter->heard->ends_with("O\rC\rO\r"));
  CHECK(bus->stats().faults == FaultCounts{{"bus-off", 1}});
  adapter->say("sb256256\rsb256256\r");
  CHECK_THROWS_AS(bus->receive(never), LinkError);
}

TEST_CASE("a slcan adapter that writes x for T is understood") {
  CHECK(from_slcan("x18DAF1101AA") == CanFrame{CanId::of(0x18DAF110), hex("aa")});
}

TEST_CASE("a slcan adapter explains silence by its bit rate, or by a line that is not slcan") {
  SimulatedClock clock;
  test::Lent<SlcanAdapter> adapter(clock);
  const auto bus = open_slcan(clock, std::move(adapter.owned), {});
  const auto diagnosis_after = [&](ByteView line) {
    adapter->say(line);
    bus->receive(clock.now() + 10ms);
    return bus->diagnosis();
  };
  CHECK_THAT(bus->diagnosis(), contains("no \"bitrate\" is set") && contains("125000"));
  CHECK(diagnosis_after("t7E81AA\r").empty());
  CHECK_THAT(diagnosis_after("RX 7E8 02 50 01\r"), contains("\"RX 7E8 02 50 01\"") && contains("dialect"));
}

TEST_CASE("a slcan channel is reopened after two frames that met silence, and not after answered ones") {
  SimulatedClock clock;
  test::Lent<SlcanAdapter> adapter(clock);
  const auto bus = open_slcan(clock, std::move(adapter.owned), {.bitrate = 500'000});
  const bool answers = GENERATE(true, false);
  adapter->heard->clear();
  for (int i = 0; i < 3; ++i) {
    bus->send({tester, hex("01")});
    if (answers) adapter->say("t7E81AA\r");
    bus->receive(clock.now() + 250ms);
    clock.sleep_for(250ms);
  }
  CHECK(*adapter->heard == std::string("t7E0101\rt7E0101\r") + (answers ? "" : "C\rO\r") + "t7E0101\r");
}
