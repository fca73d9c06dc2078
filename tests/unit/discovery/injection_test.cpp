// Faults in ISO-TP, raw frames and DBC files.
#include "host/formats/corpus/corpus.hpp"
#include "host/injection/frames_dialect.hpp"
#include "tests/unit/discovery/peers.hpp"
#include "transports/injection/channel.hpp"

namespace feeler::test {
namespace {

using injection::Kind;

constexpr std::string_view lamp_dbc = R"dbc(VERSION ""
NS_ :
  BO_TX_BU_
BO_ 291 Lamp: 4 Body
 SG_ Page M : 0|2@1+ (1,0) [0|1] "" Ecu
 SG_ Level m1 : 12|10@0+ (0.5,-10) [0|100] "%" Ecu
 SG_ Trim m0 : 12|8@1- (1,0) [-5|5] "" Ecu
BO_ 2147484672 Long: 8 Body
CM_ SG_ 291 Level "Two lines,
BO_ and this is no frame";
)dbc";

struct InjectionBench : CanBench {
  DeviceConfig diagnostic_board() {
    DiagnosticConfig config{.allowed = AllowList(Protocol::uds)};
    injections.isotp_faults = config.allowed;
    config.info.injection = [this](std::uint64_t seed) { return injections.make(seed); };
    DeviceConfig board =
        device_for(config, [this] { return open_injecting(clock, bus(), injections.can, nullptr); });
    board.allows = [this, allows = board.allows](ByteView input) {
      return is_injection(input) ? injections.allows(input) : allows(input);
    };
    return board;
  }

  Injections injections{.can = {.tx = {0x7E0}, .rx = {0x7E8}, .format = {.padding = 0xCC}}};
  TemporaryFolder folder;
};

/// The server of boards/ecu, less its bug above ISO-TP.
void mend_diagnostics(CanEcu& ecu, Clock& clock) {
  ecu.answer = [&](const Bytes& request) -> std::optional<Bytes> {
    if (request.starts_with(hex("19 17"))) return hex("7f 19 12");
    uds_handle(&ecu.server, data_of(request), request.size(), clock.now().time_since_epoch() / 1ms);
    return std::nullopt;
  };
}

/// What careless ECUs make of frames: each bit of `flaws` drops one of ISO-TP's checks.
std::vector<Bytes> reassembled_with(unsigned flaws, const injection::Script& script) {
  const bool ignores_size = (flaws & 1) != 0, takes_strays = (flaws & 2) != 0, ends_early = (flaws & 4) != 0,
             places_by_number = (flaws & 8) != 0, knows_escape = (flaws & 16) != 0;
  std::vector<Bytes> messages;
  Bytes buffer = hex("3e 00"), mailbox = hex("02 3e 00 cc cc cc cc cc");
  std::size_t filled = 0, wanted = 0;
  const auto store = [&](std::size_t at, const Bytes& payload) {
    buffer.resize(std::max(buffer.size(), at + payload.size()), '\x3e');
    buffer.replace(at, payload.size(), payload);
    filled = at + payload.size();
  };
  for (const auto& [pause, frame] : script.frames) {
    mailbox.replace(0, frame.data.size(), frame.data);
    const Bytes data = ignores_size ? mailbox : frame.data;
    const unsigned type = byte_at(data, 0) >> 4, low = byte_at(data, 0) & 15;
    if (type == 3 || (type >= 2 && wanted == 0 && !takes_strays)) continue;
    if (type == 0) store(0, data.substr(1, wanted = low));
    if (type == 1) wanted = low << 8 | byte_at(data, 1);
    if (type == 1)
      store(0, data.substr(std::min<std::size_t>(wanted == 0 && knows_escape ? 6 : 2, data.size())));
    if (type >= 2) store(places_by_number ? std::max(7 * low, 1U) - 1 : filled, data.substr(1));
    if (filled >= wanted || ends_early)
      messages.push_back(buffer.substr(0, wanted == 0 || ends_early ? filled : wanted));
  }
  std::erase(messages, "");
  return messages;
}

}  // namespace

TEST_CASE_METHOD(InjectionBench,
                 "whatever an ECU makes of an allowed injection only reads, and is not denied") {
  DenyList denied;
  denied.add_hex("22 3e");
  denied.add_hex("22 f1 3e");
  injections.isotp_faults = AllowList(Protocol::uds, denied);
  injections.isotp_faults->allow("ecu-reset");
  Random random(1);
  std::size_t allowed = 0, wrong = 0, with_request = 0;
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    Bytes input = injections.make(seed);
    if (seed % 2 == 1) input[2 + random.below(input.size() - 2)] = static_cast<char>(random.below(0x100));
    if (seed % 3 == 1)
      input.insert(2, hex("80 02") + one_byte(0x10 + random.below(0x14)) + one_byte(random.below(4)));
    if (!injections.allows(input)) continue;
    ++allowed;
    auto script = *injection::script_of(input, injections.can);
    script.frames.resize(std::min<std::size_t>(script.frames.size(), 12));
    with_request += script.request.empty() ? 0 : 1;
    for (unsigned flaws = 0; flaws < 32; ++flaws) {
      for (const Bytes& message : reassembled_with(flaws, script)) {
        const bool reads = service_of(Protocol::uds, byte_at(message, 0)).read_only;
        wrong += reads && injections.isotp_faults->allows(message) ? 0 : 1;
      }
    }
  }
  CHECK(allowed > 500);
  CHECK(with_request > 100);
  CHECK(wrong == 0);
  CHECK_FALSE(injections.allows(hex("7f 01 80 02 11 01")));
  CHECK_FALSE(injections.allows(hex("7f 01 80 03 22 f1 90")));
  CHECK_FALSE(injections.allows(hex("7f 02 01 00 00 01 23 00")));
  CHECK_FALSE(injections.allows(hex("7f 03 02 fd 80 01 00 00 00 05 00 05")));
}

TEST_CASE_METHOD(InjectionBench, "a campaign finds the bug in an ECU's ISO-TP") {
  mend_diagnostics(add({.has_frame_bug = true}), clock);
  const auto findings = fuzz_for(clock, diagnostic_board(), folder.path(), {.runs = 4000}).findings;
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].confirmed);
  CHECK(findings[0].reproducer.setup == extended());
  CHECK_THAT(findings[0].log, contains("7E0#100"));
  CAPTURE(to_hex(findings[0].reproducer.input(), " "));
  CHECK(injection::script_of(findings[0].reproducer.input(), injections.can)->frames.size() == 2);
}

TEST_CASE_METHOD(InjectionBench, "the many injections that hit one bug are one finding") {
  mend_diagnostics(add({.has_frame_bug = true}), clock);
  CampaignStore store(folder.path());
  Campaign campaign(clock, store, {.search = {.seed = 1}, .limits = {.runs = 8000}});
  campaign.add_board(diagnostic_board());
  campaign.run();
  const auto findings = store.findings();
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].finding.hits > 3);
}

TEST_CASE_METHOD(InjectionBench, "an ECU that is deaf for a second after a broken frame gives no finding") {
  CanEcu& ecu = add({.deaf_after_broken_frame = 1s});
  mend_diagnostics(ecu, clock);
  CHECK(fuzz_for(clock, diagnostic_board(), folder.path(), {.runs = 1400}).findings.empty());
  CHECK(ecu.deaf_until > Time());
  const AllowList allowed(Protocol::uds);
  CHECK(std::ranges::all_of(ecu.requests, [&](const Bytes& request) { return allowed.allows(request); }));
}

TEST_CASE("a DBC file gives frames, the raw limits of their signals, and the places of their bits") {
  const auto messages = dbc::parse(lamp_dbc, "lamp.dbc");
  REQUIRE(messages.size() == 2);
  CHECK(messages[1].id == CanId{0x400, true});
  const dbc::Signal level = messages[0].signals.at(1), trim = messages[0].signals.at(2);
  CHECK((level.least == 20 && level.most == 220 && level.only_at == 1U));
  CHECK(static_cast<std::int64_t>(trim.least) == -5);
  Bytes data(4, '\0');
  level.write(data, 0x201);
  CHECK(data == hex("00 10 08 00"));
  data.assign(4, '\0');
  trim.write(data, trim.least);
  CHECK(data == hex("00 b0 0f 00"));
  CHECK_THROWS_WITH(dbc::parse("BO_ 1 A: 8 B\n SG_ X : 0|8@2+ (1,0) [0|0]", "bad.dbc"),
                    contains("bad.dbc:2"));
  CHECK_THROWS_WITH(dbc::parse("1,2,3", "bad.dbc"), contains("describes no frame"));
}

TEST_CASE("a stray quote in a DBC file hides no frame") {
  CHECK(dbc::parse("BO_ 1 A: 8 B\n// the 7\" display\nBO_ 2 C: 8 B\n", "").size() == 2);
  CHECK_THROWS_WITH(dbc::parse("BO_ 1 A: 8 B\nCM_ BO_ 1 \"open;\nBO_ 2 C: 8 B\n", "bad.dbc"),
                    contains("bad.dbc:3") && contains("quote"));
}

TEST_CASE_METHOD(InjectionBench,
                 "raw frames go only on listed ids, and a cyclic frame that stops shows a bug") {
  const Duration outage = GENERATE(Duration(400ms), Duration(1h));
  injections.raw_frames = {.ids = {{{0x123, 0x123}, {0x7D0, 0x7FF}}},
                           .messages = {dbc::parse(lamp_dbc, "")[0]}};
  Time up_at{};
  add_cyclic({0x300}, 50ms, 0s, [&] { return clock.now() >= up_at; });
  // It goes down at a level of 221, which is one too many.
  host.on_send = [&](const CanFrame& frame) {
    const Bytes& data = frame.data;
    if (frame.id.value == 0x123 && data.size() == 4 && (data[0] & 3) == 1 &&
        ((data[1] & 31) << 5 | byte_at(data, 2) >> 3) == 221)
      up_at = clock.now() + outage;
  };
  const auto heartbeat = std::make_shared<injection::Heartbeat>(injection::Heartbeat{{0x300}, std::nullopt});
  const DeviceConfig board{.name = "lamp",
                           .open_link = [this] { return bus(); },
                           .make_dialect =
                               [&](const DialectServices& services) {
                                 return make_frames_dialect(services, injections, heartbeat);
                               },
                           .reset = {[&](Link*) { up_at = clock.now() + 100ms; }},
                           .allows = [this](ByteView input) { return injections.allows(input); }};
  const auto findings = fuzz_for(clock, board, folder.path(), {.runs = 300}).findings;
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].confirmed);
  CHECK(findings[0].fault.outcome() == (outage < 1s ? Outcome::crash : Outcome::hang));
  CHECK(std::ranges::all_of(host.sent, [](const auto& row) {
    const std::uint32_t id = row.second.id.value;
    return id == 0x123 || (id >= 0x7D0 && id < 0x7DF) || (id >= 0x7F0 && id <= 0x7FF);
  }));
  CHECK_FALSE(injections.allows(injection::Writer(Kind::raw).raw({{0x7E0}, hex("02 11 01")}).input()));
}

TEST_CASE_METHOD(InjectionBench,
                 "a bus log gives its raw frames with their gaps, and its requests by themselves") {
  write_file(folder / "drive.log",
             "(1.000) can0 123#01\n(1.005) can0 200#ff\n(1.020) can0 123#02\n(1.030) can0 "
             "7E0#021101\n(1.040) can0 123#03\n");
  const auto corpus = open_corpus(
      {folder / "drive.log"},
      {.addresses = {.can_id = CanId{0x7E0}, .takes_raw = [](CanId id) { return id.value == 0x123; }}});
  const auto first = injection::script_of(corpus->next()->content.input(), injections.can);
  CHECK(describe(*first) == "123#01 123#02");
  CHECK(first->frames[1].pause == 20ms);
  CHECK(corpus->next()->content.input() == hex("11 01"));
  CHECK(corpus->next()->time == 40ms);
  CHECK_FALSE(corpus->next());
}

}  // namespace feeler::test
