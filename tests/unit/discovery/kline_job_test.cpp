// The whole job on a K-line, in simulated time.
#include "host/discover/searches.hpp"
#include "tests/unit/discovery/peers.hpp"

namespace feeler::test {
namespace {

/// A KWP2000 unit at 10,400 baud, and its cable. In session 92 it takes a freeze frame's number as signed.
class KwpUnit final : public ScriptedPort {
 public:
  using ScriptedPort::ScriptedPort;

  bool set_line(Line line, bool asserted) override {
    if (line != Line::brk) return false;
    if (asserted == (edges_.size() % 2 == 0)) edges_.push_back(clock_.now());
    if (slow_address && edges_.size() == 1 && asserted) sampler_ = clock_.spawn([this] { sample_address(); });
    return true;
  }

  void write(ByteView bytes) override {
    const Time now = clock_.now();
    say_at(now + 1ms, bytes);
    if (std::exchange(in_handshake_, false)) {
      say_at(now + 30ms, one_byte(*slow_address ^ 0xFFU));
      awake_until_ = now + 5s;
      return;
    }
    if (now - last_byte_ > 20ms) {
      frame_.clear();
      is_pulsed_ = !slow_address && edges_.size() == 2 && edges_[1] - edges_[0] == 25ms;
      edges_.clear();
    }
    last_byte_ = now;
    frame_ += bytes;
    const auto frames = kline::decode(frame_);
    if (frames && frames->front().addresses->target == address) take(frames->front().data);
  }

  std::uint8_t address = 0x7A;
  std::optional<std::uint8_t> slow_address;  ///< if it wakes at 5 baud
  std::size_t requests = 0;

 private:
  void sample_address() {
    const Time start = edges_[0];
    clock_.sleep_until(start + 2s);
    unsigned bits = 0;
    for (int bit = 0; bit < 8; ++bit) {
      const auto is_before = [&](Time edge) { return edge <= start + 300ms + bit * 200ms; };
      bits |= (std::ranges::count_if(edges_, is_before) % 2 == 0 ? 1U : 0U) << bit;
    }
    edges_.clear();
    in_handshake_ = bits == slow_address;
    if (in_handshake_) say_at(clock_.now() + 100ms, hex("55 ef 8f"));
  }

  void take(const Bytes& request) {
    const Time now = clock_.now();
    const bool wakes = is_pulsed_ && request == hex("81");
    if (now < booted_at_ || (!wakes && now > awake_until_)) return;
    if (wakes) session_ = 0x81;
    ++requests;
    awake_until_ = now + 5s;
    if (session_ == 0x92 && request.size() == 3 && request[0] == 0x12 && byte_at(request, 1) >= 0x80) {
      awake_until_ = {};
      booted_at_ = now + 300ms;
      return;
    }
    const Bytes reply =
        encode(kline::Frame{kline::Addresses{0xF1, address}, wakes ? hex("c1 ef 8f") : answer(request)});
    for (std::size_t i = 0; i < reply.size(); ++i) say_at(now + 30ms + i * 1ms, reply.substr(i, 1));
  }

  Bytes answer(const Bytes& request) {
    const auto refusal = [&](const char* code) { return hex("7f") + request[0] + hex(code); };
    Bytes accepted = one_byte(byte_at(request, 0) + 0x40U) + request.substr(1, 1);
    const bool is_default = session_ == 0x81;
    if (request == hex("10 81") || request == hex("10 92") || (request == hex("10 86") && !is_default)) {
      session_ = byte_at(request, 1);
      return accepted;
    }
    if (request == hex("3e 01")) return hex("7e");
    if (request == hex("1a 90")) return accepted + "KLINE0EXAMPLE0017";
    if (request == hex("1a 87")) return accepted + "0281011";
    if (request == hex("21 05") || (request == hex("21 c4") && !is_default) ||
        (request == hex("21 f0") && session_ == 0x86))
      return accepted + hex("12 34");
    if (request[0] == 0x12 && is_default) return refusal("80");
    if (request[0] == 0x12 && request.size() == 3) return byte_at(request, 1) < 4 ? accepted : refusal("31");
    if (request[0] == 0x22) return refusal(request.size() == 3 ? "31" : "12");
    return refusal(ByteView("\x10\x12\x1a\x21\x3e").find(request[0]) != ByteView::npos ? "12" : "11");
  }

  std::vector<Time> edges_;
  Bytes frame_;
  Time last_byte_{}, awake_until_{}, booted_at_{};
  bool is_pulsed_ = false, in_handshake_ = false;
  std::uint8_t session_ = 0x81;
  Task sampler_;
};

}  // namespace

TEST_CASE("a K-line ECU is discovered and mapped, and its bug is found, within an hour") {
  SimulatedClock clock;
  KwpUnit unit(clock);
  Discovery discovery{.clock = clock};
  find_on_kline(discovery, unit, KlineSettings(), std::nullopt);
  REQUIRE(discovery.found.size() == 1);
  CHECK(discovery.found[0].where() == "target=0x7a init=fast");
  CHECK(discovery.found[0].vin == "KLINE0EXAMPLE0017");
  const Time discovered = clock.now();

  DiagnosticConfig config{.allowed = AllowList(Protocol::kwp)};
  config.allowed.allow("start-diagnostic-session");
  const DeviceConfig board = device_for(config, [&] {
    return open_kline(clock, std::make_unique<BorrowedStream>(unit), {.addresses = {0x7A}});
  });
  const TemporaryFolder folder;
  const ScanReport report = scan_for(clock, board, folder.path(), 1h, {.identifiers = {0xF180, 0xF19F}});
  const Time scanned = clock.now();
  CHECK(report.complete);
  REQUIRE(report.map.sessions.size() == 3);
  CHECK(report.map.sessions[2].setup == Setup{hex("10 92"), hex("10 86")});
  CHECK(items_of(report.map.sessions[0], hex("10")) == "1081 1092");
  CHECK(items_of(report.map.sessions[0], hex("1a")) == "1a87 1a90");
  CHECK(items_of(report.map.sessions[0], hex("21")) == "2105");
  CHECK(items_of(report.map.sessions[1], hex("21")) == "2105 21c4");
  CHECK(items_of(report.map.sessions[2], hex("21")) == "2105 21c4 21f0");

  const auto findings = fuzz_for(clock, board, folder.path(), {.time = 1h}).findings;
  REQUIRE_FALSE(findings.empty());
  for (const Finding& finding : findings) {
    const Input& input = finding.reproducer.input();
    CAPTURE(to_hex(input, " "));
    CHECK((finding.confirmed && finding.reproducer.setup == Setup{hex("10 92")}));
    CHECK((input.size() == 3 && input[0] == 0x12 && byte_at(input, 1) >= 0x80));
  }
  const double rate = static_cast<double>(unit.requests) / to_seconds(clock.now() - discovered);
  CAPTURE(format_duration(discovered - Time()), format_duration(scanned - discovered),
          format_duration(clock.now() - scanned), rate);
  CHECK(rate < 10);
  CHECK(clock.now() < Time(1h));
}

TEST_CASE("an ECU that wakes only at 5 baud is found, also at an address that is not its own") {
  SimulatedClock clock;
  KwpUnit unit(clock);
  unit.address = 0x11;
  unit.slow_address = 0x91;
  Discovery discovery{.clock = clock};
  find_on_kline(discovery, unit, KlineSettings(), std::nullopt);
  REQUIRE(discovery.found.size() == 1);
  CHECK(discovery.found[0].where() == "target=0x11 init=5-baud init_address=0x91");
}

TEST_CASE("nothing is sent on a K-line that another tester uses") {
  SimulatedClock clock;
  KwpUnit unit(clock);
  unit.say_at(Time(1s), hex("81 7a f1 3e 2a"));
  Discovery discovery{.clock = clock};
  CHECK_THROWS_WITH(find_on_kline(discovery, unit, KlineSettings(), std::nullopt), contains("is in use"));
  CHECK(discovery.requests == 0);
}

}  // namespace feeler::test
