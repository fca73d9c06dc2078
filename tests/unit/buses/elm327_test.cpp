// The ELM327 channels, against an emulated adapter with an ECU behind it.
#include <fmt/core.h>

#include <set>

#include "base/error.hpp"
#include "tests/rigs/scripted_port.hpp"
#include "tests/support/catch.hpp"
#include "transports/can/isotp.hpp"
#include "transports/elm327/channel.hpp"

using namespace feeler;
using test::contains;
using test::hex;

namespace {

/// Echoes, prompts, listens for as long as it was told, stops at any byte and repeats on a bare CR,
/// as the chip does. Its ECU sends each request back with 0x40 added to the first byte.
class Elm final : public test::ScriptedPort {
 public:
  using ScriptedPort::ScriptedPort;

  void write(ByteView bytes) override {
    for (const char byte : bytes) {
      if (dead) continue;
      if (clock_.now() < busy_until_) {
        if (!stoppable) continue;
        cancel_plans();
        finish_at(clock_.now(), "STOPPED");
        continue;
      }
      if (setting("E") == "1") say(ByteView(&byte, 1));
      if (byte == '\r') run(line.empty() ? last_line_ : std::exchange(line, {}));
      if (byte != '\r' && byte != ' ') line += byte;
    }
  }

  void lose_settings() {
    settings_.clear();
    ecu_awake = false;
  }

  std::string line;
  std::set<std::string> unknown;  ///< commands that this clone lacks
  bool dead = false, stoppable = true, ecu_silent = false, ecu_awake = false;
  std::string next_complaint;
  Duration reply_delay = 30ms;
  isotp::FlowControl flow{.block_size = 3, .gap = 10ms};

  std::vector<std::string> commands;
  std::vector<std::pair<std::string, Bytes>> requests;  ///< on the bus, each after its header
  int wake_ups = 0;

 private:
  std::string setting(const std::string& name) {
    static const std::map<std::string, std::string> defaults{{"E", "1"}, {"CAF", "1"}, {"R", "1"},
                                                             {"S", "1"}, {"ST", "32"}, {"SH", "7DF"}};
    return settings_.contains(name) ? settings_[name] : defaults.contains(name) ? defaults.at(name) : "";
  }

  void finish_at(Time time, const std::string& words) {
    busy_until_ = time;
    say_at(time, (words.empty() ? "" : words + '\r') + "\r>");
  }

  void run(const std::string& text) {
    last_line_ = text;
    commands.push_back(text);
    if (text.starts_with("AT") && !unknown.contains(text)) return run_command(text.substr(2));
    const auto bytes = from_hex(text);
    if (!bytes || bytes->empty() || bytes->size() > (setting("CAF") == "1" ? 7 : 8))
      return finish_at(clock_.now(), "?");
    if (!next_complaint.empty()) return finish_at(clock_.now() + 5ms, std::exchange(next_complaint, {}));
    heard_at_ = clock_.now();
    said_ = false;
    if (setting("TP") == "4" || setting("TP") == "5") {
      if (!put_on_kline(*bytes)) return finish_at(clock_.now() + 500ms, "BUS INIT: ERROR");
    } else {
      put_on_can(setting("CAF") == "1" ? one_byte(bytes->size()) + *bytes : *bytes);
    }
    if (setting("R") == "0") return finish_at(clock_.now() + 1ms, "");
    finish_at(heard_at_ + listening_time(), said_ ? "" : "NO DATA");
  }

  void run_command(const std::string& text) {
    if (text == "Z") {
      lose_settings();
      return finish_at(clock_.now() + 800ms, "\r\rELM327 v1.5");
    }
    if (text == "PC") ecu_awake = false;
    for (const std::string name : {"CAF", "CRA", "CP", "FC", "IIA", "SH", "ST", "SW", "WM", "TP",
                                   "PC",  "AT",  "AL", "KW", "E",   "H",  "L",  "M",  "R",  "S"}) {
      if (!text.starts_with(name)) continue;
      settings_[name] = text.substr(name.size());
      return finish_at(clock_.now() + 1ms, "OK");
    }
    finish_at(clock_.now(), "?");
  }

  Duration listening_time() { return byte_at(hex(setting("ST")), 0) * 4ms; }

  void show(const std::string& header, ByteView data, Duration delay) {
    if (setting("R") == "0" || delay > listening_time()) return;
    heard_at_ += delay;
    said_ = true;
    say_at(heard_at_,
           (setting("H") == "1" ? header : "") + to_hex(data, setting("S") == "1" ? " " : "") + '\r');
  }

  static Bytes answer(Bytes request) { return request.replace(0, 1, one_byte(byte_at(request, 0) + 0x40U)); }

  void put_on_can(const Bytes& frame) {
    const std::string header = setting("CP") + setting("SH");
    const auto step = reassembler_.feed(frame);
    if (step.message) requests.emplace_back(header, *step.message);
    if (byte_at(frame, 0) > 0x21 && byte_at(frame, 0) < 0x30) CHECK(clock_.now() - last_frame_ >= flow.gap);
    last_frame_ = clock_.now();
    if (ecu_silent) return;
    const std::string id = header == "7E0" ? "7E8" : "18DAF110";
    if (step.reply) show(id, encode(flow, {.padding = 0x55}), 2ms);
    if (!step.message) return;
    if (setting("CRA").empty()) show(header == "7E0" ? "7E9" : "18DAF111", hex("03 7f2211"), 1ms);
    Duration delay = reply_delay;
    for (const Bytes& part : isotp::segment(answer(*step.message), {.padding = 0x55}))
      show(id, part, std::exchange(delay, 5ms));
  }

  bool put_on_kline(const Bytes& data) {
    if (settings_.erase("PC") != 0 || !link_open_) {
      if (ecu_silent) return false;
      say("BUS INIT: ");
      heard_at_ += setting("TP") == "4" ? 2500ms : 400ms;
      say_at(heard_at_, "...OK\r");
      link_open_ = ecu_awake = true;
      ++wake_ups;
    }
    requests.emplace_back(setting("SH"), data);
    if (ecu_awake) show("", kline::encode({kline::Addresses{0xF1, 0x10}, answer(data)}), reply_delay);
    return true;
  }

  std::map<std::string, std::string> settings_;
  std::string last_line_;
  isotp::Reassembler reassembler_{{.block_size = 3}};
  Time busy_until_, heard_at_, last_frame_;
  bool said_ = false, link_open_ = false;
};

struct ElmRig {
  template <class Settings = Elm327CanSettings>
  void open(const Settings& settings = {}) {
    channel = open_elm327(clock, std::move(elm.owned), settings);
  }
  std::optional<Bytes> ask(ByteView request, Duration patience = 100ms) {
    return channel->send(request) ? channel->receive(clock.now() + patience) : std::nullopt;
  }
  FaultCounts faults() const { return channel->stats().faults; }

  SimulatedClock clock;
  test::Lent<Elm> elm{clock};
  std::unique_ptr<Channel> channel;
};

}  // namespace

TEST_CASE("an ELM327 carries CAN messages of 1 to 4,095 bytes, each once and to the one ECU") {
  const auto settings =
      GENERATE(Elm327CanSettings{}, Elm327CanSettings{CanId::of(0x18DA10F1), CanId::of(0x18DAF110)});
  ElmRig rig;
  rig.open(settings);
  std::vector<std::pair<std::string, Bytes>> sent;
  for (const std::size_t size : {0, 6, 7, 26, 27, 4094, 1}) {
    const Bytes rest = test::random_bytes(size, size);
    CHECK((rig.ask(hex("22") + rest) == hex("62") + rest));
    sent.emplace_back(settings.tx.text(), hex("22") + rest);
  }
  CHECK((rig.elm->requests == sent));
  CHECK(rig.faults().empty());
  for (const std::string& command : rig.elm->commands)
    REQUIRE(!(command.starts_with("ATSP") || command.starts_with("ATPP")));
}

TEST_CASE("a request does not wait out the adapter's listening time, yet a slow reply is heard") {
  ElmRig rig;
  rig.open();
  const Time start = rig.clock.now();
  for (int i = 0; i < 10; ++i) rig.ask(hex("3e00"));
  CHECK(rig.clock.now() - start < 400ms);
  rig.elm->reply_delay = 900ms;
  CHECK(rig.ask(hex("3e00"), 2s) == hex("7e00"));
}

TEST_CASE("a clone that echoes, cannot be stopped and has no filter still works") {
  ElmRig rig;
  rig.elm->unknown = {"ATE0", "ATS0", "ATCRA7E8", "ATFCSM1"};
  rig.elm->stoppable = false;
  rig.open();
  CHECK(rig.ask(hex("22f190")) == hex("62f190"));
  CHECK(rig.ask(hex("22f191")) == hex("62f191"));
  CHECK(rig.faults().empty());
}

TEST_CASE("half a request left in the adapter is never sent") {
  ElmRig rig;
  rig.elm->line = "1101";
  rig.open();
  CHECK(rig.elm->requests.empty());
}

TEST_CASE("an absent adapter, or one that cannot address an ECU, is an error") {
  ElmRig absent, poor;
  absent.elm->dead = true;
  CHECK_THROWS_WITH(absent.open(), contains("no ELM327 answers"));
  poor.elm->unknown = {"ATSH7E0"};
  CHECK_THROWS_WITH(poor.open(), contains("refused the command ATSH7E0"));
}

TEST_CASE("NO DATA is the ECU's silence, and the adapter's complaints are link faults") {
  ElmRig rig;
  rig.open();
  for (const auto* complaint :
       {"NO DATA", "CAN ERROR", "BUFFER FULL", "?", "7E8 02 7E 00 <DATA ERROR", "7E8027E0"}) {
    rig.elm->next_complaint = complaint;
    CHECK(!rig.ask(hex("3e00")));
  }
  CHECK(rig.faults() == FaultCounts{{"bus errors", 1},
                                    {"full adapter buffer", 1},
                                    {"requests that the adapter refused", 1},
                                    {"damaged frames", 2}});
  CHECK(rig.ask(hex("3e00")) == hex("7e00"));
}

TEST_CASE("an adapter that has reset itself is set up again before it can broadcast") {
  ElmRig rig;
  rig.open();
  rig.ask(hex("3e00"));
  rig.clock.sleep_for(2s);
  rig.elm->lose_settings();
  rig.elm->say(GENERATE("LV RESET\r\r>", "\r\rELM327 v1.5\r\r>", "\xfc"));
  CHECK(rig.ask(hex("22f190")) == hex("62f190"));
  CHECK(rig.elm->requests.back().first == "7E0");
}

TEST_CASE("through an ELM327 a K-line ECU is woken, and woken again after it rebooted") {
  ElmRig rig;
  rig.open(Elm327KlineSettings{{.target = 0x10}, GENERATE(kline::Init::fast, kline::Init::slow)});
  CHECK(rig.ask(hex("1a90")) == hex("5a90"));
  CHECK(rig.elm->requests.back().first == "8110F1");
  CHECK(std::ranges::count(rig.elm->commands, "ATWM8110F13E") == 1);
  rig.elm->ecu_awake = false;
  CHECK(!rig.ask(hex("3e")));
  CHECK(!rig.ask(hex("3e")));
  CHECK(rig.ask(hex("3e")) == hex("7e"));
  CHECK(rig.elm->wake_ups == 2);
  CHECK(rig.channel->stats().restarts == 1);
  CHECK(rig.faults().empty());
}

TEST_CASE("an ELM327 asks for frames no faster than its serial line passes them on") {
  const auto [baud, command] = GENERATE(table<unsigned, std::string>(
      {{9600, "ATFCSD300015"}, {38400, "ATFCSD300006"}, {115200, "ATFCSD300002"}}));
  ElmRig rig;
  rig.open(Elm327CanSettings{.baud = baud});
  CHECK(std::ranges::count(rig.elm->commands, command) == 1);
}

TEST_CASE("an ELM327's 5-baud wake-up takes its own address and any key bytes, also on a clone") {
  ElmRig rig;
  if (GENERATE(true, false)) rig.elm->unknown = {"ATKW0"};
  rig.open(Elm327KlineSettings{{.target = 0x10}, kline::Init::slow, 0x01});
  CHECK(rig.ask(hex("1a90")) == hex("5a90"));
  CHECK(std::ranges::count(rig.elm->commands, "ATIIA01") == 1);
  CHECK(std::ranges::count(rig.elm->commands, "ATKW0") == 1);
}

TEST_CASE("what an adapter says in place of an answer is shown") {
  ElmRig stranger, complaining;
  stranger.elm->dead = true;
  stranger.elm->say_at(Time{100ms}, "login: ");
  CHECK_THROWS_WITH(stranger.open(), contains("\"login: \""));
  complaining.open();
  complaining.elm->next_complaint = "CAN ERROR";
  complaining.ask(hex("3e00"));
  CHECK_THAT(complaining.channel->diagnosis(), contains("CANERROR"));
  complaining.ask(hex("3e00"));
  CHECK(complaining.channel->diagnosis().empty());
}
