// Discovery on a simulated CAN bus, directly and through an ELM327.
#include "base/words.hpp"
#include "host/discover/board_files.hpp"
#include "host/discover/searches.hpp"
#include "tests/unit/discovery/peers.hpp"

namespace feeler::test {
namespace {

struct CanDiscovery : CanBench {
  CanDiscovery() {
    discovery.note = [this](const std::string& text) { notes += text + "\n"; };
  }

  std::set<std::string> found() const {
    std::set<std::string> all;
    for (const FoundEcu& ecu : discovery.found)
      all.insert(ecu.where() + (ecu.protocol == Protocol::kwp ? " kwp" : ""));
    return all;
  }
  std::size_t sent_on(CanId id, Time since = {}) const {
    return std::ranges::count_if(host.sent,
                                 [&](const auto& row) { return row.second.id == id && row.first > since; });
  }

  Discovery discovery{.clock = clock};
  std::string notes;
};

/// Enough of an ELM327 for single frames.
class SimpleElm final : public ScriptedPort {
 public:
  SimpleElm(Clock& clock, Node& bus) : ScriptedPort(clock), bus_(bus) {}

  void write(ByteView bytes) override {
    const std::string line(bytes.substr(0, bytes.size() - 1));
    if (bytes == " ") return say("STOPPED\r>");
    if (line == "ATMA") return say("7A0112233\r");
    if (line == "ATZ") {
      formats_ = true;
      return say("ELM327 v1.5\r>");
    }
    if (line.starts_with("ATCAF")) formats_ = line.back() == '1';
    if (line.starts_with("ATCP")) priority_ = line.substr(4);
    if (line.starts_with("ATSH")) id_ = (line.size() > 7 ? priority_ : "") + line.substr(4);
    if (line.starts_with("AT")) return say_at(clock_.now() + 5ms, "OK\r>");
    Bytes data = formats_ ? one_byte(line.size() / 2) + hex(line) : hex(line);
    data.resize(8);
    bus_.send({CanId::of(static_cast<std::uint32_t>(*parse_integer("0x" + id_))), data});
    const auto reply = bus_.receive(clock_.now() + 100ms);
    say(reply ? reply->id.text() + to_hex(reply->data) + "\r>" : "NO DATA\r>");
  }

 private:
  Node& bus_;
  std::string priority_, id_;
  bool formats_ = true;
};

std::optional<Bytes> kwp_presence(const Bytes& request) {
  return request == hex("3e 01") ? hex("7e") : hex("7f") + request[0] + hex("12");
}

}  // namespace

TEST_CASE_METHOD(CanDiscovery,
                 "ECUs are found on every kind of address, with harmless requests on unused ids") {
  add({.broadcast = CanId{0x700}});
  add({.tx = {0x7E1}, .rx = {0x7E9}, .broadcast = CanId{0x700}, .delay = 120ms});
  add({.tx = {0x714}, .rx = {0x77E}, .broadcast = CanId{0x701}, .answer = kwp_presence});
  add({.tx = {0x241}, .rx = {0x641}, .wants_padding = false});
  add({.tx = {0x18DA10F1, true}, .rx = {0x18DAF110, true}, .wants_padding = true});
  add({.tx = {0x6F1}, .rx = {0x612}, .tx_address = 0x12, .rx_address = 0xF1});
  add({.tx = {0x6F1}, .rx = {0x640}, .tx_address = 0x40, .rx_address = 0xF1});
  add({.tx = {0x750}, .rx = {0x758}, .tx_address = 0xB5, .rx_address = 0xB5, .wants_padding = false});
  add({.tx = {0x123}, .rx = {0x124}});
  add_cyclic({0x123}, 1s, 900ms);
  add_cyclic({0x18DA20F1, true}, 100ms);
  add_cyclic({0x050}, 500ms, 3s);

  find_on_can(discovery, host, {.format = {.padding = 0x55}});
  CHECK(found() == std::set<std::string>{"tx=0x7e0 rx=0x7e8 padding=0x55", "tx=0x7e1 rx=0x7e9 padding=0x55",
                                         "tx=0x714 rx=0x77e padding=0x55 kwp",
                                         "tx=0x241 rx=0x641 padding=none",
                                         "tx=0x18da10f1 rx=0x18daf110 padding=0x55",
                                         "tx=0x6f1 rx=0x612 tx_address=0x12 rx_address=0xf1 padding=0x55",
                                         "tx=0x6f1 rx=0x640 tx_address=0x40 rx_address=0xf1 padding=0x55",
                                         "tx=0x750 rx=0x758 tx_address=0xb5 rx_address=0xb5 padding=none"});
  CHECK_THAT(notes, contains("0x700 is a broadcast"));
  CHECK(discovery.found.front().vin == "FEELER0EXAMPLE017");
  CHECK(sent_on({0x123}) + sent_on({0x18DA20F1, true}) + sent_on({0x7DF}) + sent_on({0x7E8}) == 0);
  CHECK(sent_on({0x050}, Time(3001ms)) == 0);
  CHECK(host.sent.front().first >= Time(2s));
  std::set<Bytes> requests;
  for (const CanEcu& ecu : ecus) requests.insert(ecu.requests.begin(), ecu.requests.end());
  CHECK(requests == std::set{hex("3e 00"), hex("3e 01"), hex("22 f1 90"), hex("1a 90")});
  CAPTURE(host.sent.size(), format_duration(clock.now() - Time()));
  CHECK(clock.now() < Time(3min));
}

TEST_CASE_METHOD(CanDiscovery,
                 "an ECU that is slower than the timeout is found, and another tester's is not taken") {
  add({.tx = {0x730}, .rx = {0x738}, .delay = 700ms});
  tasks.push_back(clock.spawn([this] {
    for (;; clock.sleep_for(1500ms)) {
      host.deliver({{0x710}, hex("02 3e 00")});
      host.deliver({{0x718}, hex("02 7e 00")});
    }
  }));
  discovery.addresses = Ranges{{{0x700, 0x7FF}}};
  find_on_can(discovery, host, {});
  CHECK(found() == std::set<std::string>{"tx=0x730 rx=0x738 padding=0xcc"});
  CHECK_THAT(notes, contains("replies to another tester on 0x718"));
}

TEST_CASE_METHOD(CanDiscovery, "discovery keeps to the guard's rate and deny-list") {
  const CanEcu& ecu = add({});
  discovery.addresses = Ranges{{{0x7E0, 0x7E0}, {0x100, 0x120}}};
  discovery.spacing = 50ms;
  discovery.allows = [](Protocol, ByteView request) { return request[0] == 0x3E; };
  find_on_can(discovery, host, {});
  CHECK(found().size() == 1);
  CHECK(std::ranges::count(ecu.requests, hex("22 f1 90")) == 0);
  CHECK(std::ranges::adjacent_find(host.sent, [](const auto& a, const auto& b) {
          return b.first - a.first < 49ms;
        }) == host.sent.end());

  host.sent.clear();
  discovery.allows = [](Protocol, ByteView) { return false; };
  CHECK_THROWS_WITH(find_on_can(discovery, host, {}), contains("deny-list"));
  CHECK(host.sent.empty());
}

TEST_CASE_METHOD(CanDiscovery, "a bus on which nothing acknowledges is a link error") {
  host.full_until = never;
  CHECK_THROWS_WITH(find_on_can(discovery, host, {}), contains("acknowledges"));
}

TEST_CASE_METHOD(CanDiscovery, "ECUs are found through an ELM327") {
  add({.tx = {0x7E2}, .rx = {0x7EA}, .answer = kwp_presence});
  add({.tx = {0x18DA28F1, true}, .rx = {0x18DAF128, true}, .answer = kwp_presence});
  SimpleElm adapter(clock, host);
  find_on_can(discovery, adapter, Elm327CanSettings());
  CHECK(found() == std::set<std::string>{"tx=0x7e2 rx=0x7ea kwp", "tx=0x18da28f1 rx=0x18daf128 kwp"});
  CHECK(sent_on({0x7A0}) == 0);
}

TEST_CASE("a board file keeps the bus's settings and files, and the ECU's text stays a comment") {
  const TemporaryFolder folder;
  write_file(folder / "key", "");
  const Settings bus =
      Settings::from_toml(R"(link.url = "slcan:/dev/ttyACM0?bitrate=250000&tx=1&rx=2&tx_address=3"
                                              security.command = "./key 'a b'"
                                              guard = { budget = { "routine-control 01" = 5 } })",
                          "bus.toml");
  const FoundEcu ecu{
      "ecu-7e0", {{"tx", "0x7e0"}, {"rx", "0x7e8"}, {"padding", "none"}}, "", Protocol::kwp, "\n[reset]"};
  CHECK(
      board_file_for(ecu, bus, folder.path()) ==
      "# Written by feeler discover. The ECU has the VIN \"\\n[reset]\".\n"
      "dialect = \"kwp\"\nname = \"ecu-7e0\"\nversion = 1\n\n"
      "[guard.budget]\n\"routine-control 01\" = 5\n\n"
      "[link]\nbitrate = 250000\npadding = \"none\"\nrx = 0x7e8\ntx = 0x7e0\nurl = \"slcan:/dev/ttyACM0\"\n\n"
      "[security]\ncommand = \"" +
          (folder / "key").string() + " 'a b'\"\n");
}

TEST_CASE("ranges are read in hex and decimal, and bad ones are refused") {
  CHECK(Ranges::parse("0x10-0x12, 3,17", 0xFF, "ids").numbers() == std::vector<std::uint32_t>{16, 17, 18, 3});
  for (const char* text : {"", "5-", "-5", "7-3", "0x100", "7e0", "1--2"})
    CHECK_THROWS_WITH(Ranges::parse(text, 0xFF, "ids"), contains("ids cannot be"));
}

}  // namespace feeler::test
