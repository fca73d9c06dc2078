// The K-line channel, against an ECU that holds it to the timing rules of ISO 14230-2.
#include "base/error.hpp"
#include "tests/rigs/scripted_port.hpp"
#include "tests/support/catch.hpp"
#include "transports/kline/channel.hpp"

using namespace feeler;
using test::contains;
using test::hex;

namespace {

constexpr Duration wire_byte = Duration(10s) / 10400;

Bytes summed(const Bytes& bytes) {
  unsigned sum = 0;
  for (const unsigned char byte : bytes) sum += byte;
  return bytes + one_byte(sum);
}

/// A cable, and an ECU at 0x10 that sends each request back with 0x40 added to its first byte. It
/// shares no code with the channel.
class Ecu final : public test::ScriptedPort {
 public:
  using ScriptedPort::ScriptedPort;

  bool set_line(Line line, bool asserted) override {
    if (line == Line::rts) {
      rts = asserted;
      return true;
    }
    if (line != Line::brk || !can_break) return false;
    if (imitates_break) return true;
    if (asserted != is_low(clock_.now())) edge(clock_.now());
    return true;
  }
  bool set_baud(unsigned baud) override {
    baud_ = baud;
    return true;
  }

  void write(ByteView bytes) override {
    const Time now = clock_.now();
    require(bytes.size() == 1, "bytes without a gap");
    if (baud_ != 10400) {
      edge(now);
      return edge(now + Duration(9s) / baud_);
    }
    if (rts != needs_rts.value_or(rts)) return edges_.clear();
    const char byte = static_cast<char>(bytes[0] ^ (collide_in-- == 0 ? 0x04 : 0));
    if (echoes) say_at(now + wire_byte + usb_delay, ByteView(&byte, 1));
    if (state_ == State::handshake) return take_handshake(byte);
    if (!frame_.empty() && now - quiet_since_ > 20ms) frame_.clear();
    if (frame_.empty()) begin_frame();
    require(frame_.empty() || now - quiet_since_ >= 5ms, "P4");
    quiet_since_ = now + wire_byte;
    frame_ += byte;
    take_frame();
  }

  void reboot() { state_ = State::asleep; }

  std::uint8_t key = 0xEF;
  bool slow = false, can_break = true, echoes = true, dead = false;
  bool imitates_break = false;    ///< as a CH340 does, with a pulse that no ECU takes
  bool rts = true;                ///< as a port opens
  std::optional<bool> needs_rts;  ///< the only state in which the cable works
  Duration usb_delay = 16ms, reply_delay = 50ms, reply_byte_gap = 0ms;
  int collide_in = -1;  ///< bytes from now
  std::function<Bytes(Bytes)> alter_reply = [](Bytes frame) { return frame; };

  int wake_ups = 0;
  std::vector<Bytes> frames;
  std::vector<std::string> violations;

 private:
  enum class State { asleep, pulsed, handshake, awake };

  void require(bool rule, const char* name) {
    if (!rule) violations.emplace_back(name);
  }

  bool is_low(Time time) const {
    return std::ranges::count_if(edges_, [&](Time at) { return at <= time; }) % 2 == 1;
  }

  void edge(Time time) {
    if (edges_.empty()) require(time - quiet_since_ >= 300ms, "W5");
    edges_.push_back(time);
    if (echoes && rts == needs_rts.value_or(rts) && is_low(time))
      say_at(time + wire_byte + usb_delay, Bytes(1, 0));
    if (slow && edges_.size() == 1) sampler_ = clock_.spawn([this] { sample_address(); });
  }

  void sample_address() {
    const Time start = edges_[0];
    clock_.sleep_until(start + 2s);
    unsigned bits = 0;
    for (int bit = 0; bit < 10; ++bit) bits |= (is_low(start + 100ms + bit * 200ms) ? 0U : 1U) << bit;
    edges_.clear();
    if (bits != (0x200 | 0x10 << 1)) return;
    speak(hex("55") + one_byte(key) + hex("8f"), clock_.now() + 300ms, 19ms);
    state_ = State::handshake;
  }

  void take_handshake(char byte) {
    const Duration pause = clock_.now() - quiet_since_;
    require(pause >= 25ms && pause <= 50ms && byte == 0x70, "W4");
    speak(hex("ef"), clock_.now() + 50ms, 0ms);
    state_ = State::awake;
    ++wake_ups;
  }

  void begin_frame() {
    const Time now = clock_.now();
    require(now - quiet_since_ >= 55ms, "P3");
    if (now - quiet_since_ > 5s) state_ = State::asleep;
    if (edges_.size() == 2) {
      require(abs(edges_[1] - edges_[0] - 25ms) <= 1ms && abs(now - edges_[0] - 50ms) <= 1ms,
              "wake-up pattern");
      state_ = State::pulsed;
    }
    edges_.clear();
  }

  void take_frame() {
    const unsigned format = byte_at(frame_, 0);
    const std::size_t header = (format & 0x80 ? 3 : 1) + (format & 0x3F ? 0 : 1);
    if (frame_.size() <= header) return;
    const std::size_t size = format & 0x3F ? format & 0x3F : byte_at(frame_, header - 1);
    if (frame_.size() <= header + size) return;
    const Bytes frame = std::exchange(frame_, {});
    if (summed(frame.substr(0, header + size)) != frame || dead) return;
    Bytes data = frame.substr(header, size);
    if (state_ == State::pulsed && data == hex("81")) {
      state_ = State::awake;
      ++wake_ups;
      return speak(framed(hex("c1") + one_byte(key) + hex("8f")), quiet_since_ + reply_delay, reply_byte_gap);
    }
    if (state_ != State::awake) return;
    frames.push_back(frame);
    if (data[0] == 0x11) reboot();
    data[0] = static_cast<char>(data[0] + 0x40);
    speak(alter_reply(framed(data)), quiet_since_ + reply_delay, reply_byte_gap);
  }

  static Bytes framed(const Bytes& data) {
    const auto size = static_cast<unsigned>(data.size());
    return summed((size < 64 ? one_byte(0x80 | size) + hex("f110") : hex("80f110") + one_byte(size)) + data);
  }

  void speak(ByteView bytes, Time time, Duration gap) {
    for (std::size_t at = 0; at < bytes.size(); ++at, time += wire_byte + gap) {
      quiet_since_ = time + wire_byte;
      say_at(quiet_since_ + usb_delay, bytes.substr(at, 1));
    }
  }

  State state_ = State::asleep;
  unsigned baud_ = 10400;
  std::vector<Time> edges_;  ///< of a wake-up, starting with a falling one
  Bytes frame_;
  Time quiet_since_;
  Task sampler_;
};

struct KlineRig {
  explicit KlineRig(KlineSettings settings = {}) {
    settings.addresses.target = 0x10;
    ecu->slow = settings.init == kline::Init::slow;
    channel = open_kline(clock, std::move(ecu.owned), settings);
  }
  ~KlineRig() {
    CAPTURE(ecu->violations);
    CHECK(ecu->violations.empty());
  }

  std::optional<Bytes> ask(ByteView request) { return channel->send(request) ? receive() : std::nullopt; }
  std::optional<Bytes> receive() { return channel->receive(clock.now() + 100ms); }
  FaultCounts faults() const { return channel->stats().faults; }

  SimulatedClock clock;
  test::Lent<Ecu> ecu{clock};
  std::unique_ptr<Channel> channel;
};

}  // namespace

TEST_CASE("a K-line ECU is woken once, and exchanges of 1 to 255 bytes keep every timing rule") {
  KlineRig rig({.init = GENERATE(kline::Init::fast, kline::Init::slow)});
  rig.ecu->usb_delay = GENERATE(0ms, 16ms);
  rig.ecu->reply_byte_gap = GENERATE(0ms, 20ms);
  for (const std::size_t size : {0, 1, 62, 63, 254}) {
    const Bytes rest = test::random_bytes(size, size);
    CHECK(rig.ask(hex("21") + rest) == hex("61") + rest);
  }
  CHECK(rig.ecu->frames[0] == hex("81 10 f1 21 a3"));
  CHECK(rig.ecu->wake_ups == 1);
  CHECK(rig.faults().empty());
}

TEST_CASE("a port with no break makes the wake-up pulse with a slow byte, and cannot do 5 baud") {
  KlineRig fast;
  fast.ecu->can_break = false;
  CHECK(fast.ask(hex("3e")) == hex("7e"));
  KlineRig slow({.init = kline::Init::slow});
  slow.ecu->can_break = false;
  CHECK_THROWS_WITH(slow.ask(hex("3e")), contains("cannot send a break"));
}

TEST_CASE("headers take the form that the key byte asks for") {
  const auto [key, frame, longest] =
      GENERATE(table<int, std::string, std::size_t>({{0xE9, "81 10 f1 3e c0", 63},
                                                     {0xEA, "80 10 f1 01 3e c0", 255},
                                                     {0xE5, "01 3e 3f", 63},
                                                     {0xE6, "00 01 3e 3f", 255}}));
  KlineRig rig;
  rig.ecu->key = key;
  CHECK(rig.ask(hex("3e")) == hex("7e"));
  CHECK(rig.ecu->frames == std::vector{hex(frame)});
  CHECK(rig.channel->max_message() == longest);
}

TEST_CASE("a wrong echo stops the frame, and the retry goes through") {
  KlineRig rig;
  rig.ask(hex("3e"));
  rig.ecu->collide_in = 4;
  CHECK(!rig.channel->send(hex("21 0102030405060708")));
  CHECK(rig.ecu->frames.size() == 1);
  CHECK(rig.faults() == FaultCounts{{"wrong echoes", 1}});
  CHECK(rig.ask(hex("2101")) == hex("6101"));
}

TEST_CASE("a cable with no echo works when that is declared, and is an error otherwise") {
  KlineRig declared({.echo = false}), undeclared;
  declared.ecu->echoes = undeclared.ecu->echoes = false;
  undeclared.ecu->dead = true;
  CHECK(declared.ask(hex("3e")) == hex("7e"));
  CHECK_THROWS_WITH(undeclared.ask(hex("3e")), contains("12 V"));
}

TEST_CASE("a reply with any one byte damaged or lost is counted and not delivered") {
  KlineRig rig;
  std::uint64_t damaged = 0;
  for (std::size_t at = 0; at < 7; ++at) {
    for (unsigned flip = 0; flip < 256; ++flip, ++damaged) {
      rig.ecu->alter_reply = [&](Bytes frame) {
        return frame.replace(at, 1, flip != 0 ? 1 : 0, static_cast<char>(frame[at] ^ flip));
      };
      REQUIRE(!rig.ask(hex("210203")));
    }
  }
  CHECK(rig.faults() == FaultCounts{{"damaged frames", damaged}});
  CHECK(rig.ecu->wake_ups == 1);
}

TEST_CASE("frames in a row are all delivered, but not those of another ECU") {
  KlineRig rig;
  rig.ecu->alter_reply = [](const Bytes& frame) {
    return summed(hex("83f110 7f2178")) + summed(hex("81f111 61")) + frame;
  };
  CHECK(rig.ask(hex("2101")) == hex("7f2178"));
  CHECK(rig.receive() == hex("6101"));
}

TEST_CASE("the ECU is woken again after a reset or a long pause, which are no surprise") {
  KlineRig rig;
  CHECK(rig.ask(hex("1101")) == hex("5101"));
  CHECK(rig.ask(hex("3e")) == hex("7e"));
  rig.clock.sleep_for(6s);
  CHECK(rig.ask(hex("3e")) == hex("7e"));
  CHECK(rig.ecu->wake_ups == 3);
  CHECK(rig.channel->stats().restarts == 0);
}

TEST_CASE("an ECU that rebooted by itself is woken after two silences, and that is reported") {
  KlineRig rig;
  rig.ask(hex("3e"));
  rig.ecu->reboot();
  CHECK(!rig.ask(hex("3e")));
  CHECK(!rig.ask(hex("3e")));
  CHECK(rig.ask(hex("3e")) == hex("7e"));
  CHECK(rig.channel->stats().restarts == 1);
}

TEST_CASE("a dead ECU is silent, and not a link fault") {
  KlineRig rig;
  rig.ecu->dead = true;
  CHECK(rig.channel->send(hex("3e")));
  CHECK(!rig.receive());
  CHECK(rig.faults().empty());
}

TEST_CASE("a cable works whether it needs RTS clear or asserted") {
  KlineRig rig;
  rig.ecu->needs_rts = GENERATE(false, true);
  if (rig.ecu->needs_rts == true) rig.ask(hex("3e"));  // its first wake-up is lost
  CHECK(rig.ask(hex("3e")) == hex("7e"));
  CHECK(rig.faults().empty());
}

TEST_CASE("a port that only imitates a break is told to make the pulse with a byte, which works") {
  KlineRig by_break, by_byte({.pulse_by_byte = true});
  by_break.ecu->imitates_break = by_byte.ecu->imitates_break = true;
  CHECK(!by_break.ask(hex("3e")));
  CHECK_THAT(by_break.channel->diagnosis(), contains("pulse = \"byte\""));
  CHECK(by_byte.ask(hex("3e")) == hex("7e"));
}
