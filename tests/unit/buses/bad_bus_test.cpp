// Healthy devices, with their dialects and triage, over a CAN bus that fails in every way.
#include "feeler/can.h"
#include "host/device/diagnostic/diagnostic.hpp"
#include "host/device/shim/shim_dialect.hpp"
#include "host/triage/runner.hpp"
#include "tests/rigs/scripted_port.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/buses/node.hpp"
#include "transports/can/isotp_channel.hpp"
#include "transports/channel_stream.hpp"

using namespace feeler;
using test::hex;
using test::Node;

namespace {

constexpr CanId request_id{0x7E0}, reply_id{0x7E8};

/// Loses, repeats and reorders frames. Now and then the host's queue is full or its controller is
/// off the bus, for up to 5 s.
class BadBus {
 public:
  BadBus(Clock& clock, std::uint64_t seed) : device(clock), clock_(clock), random_(seed) {
    device.on_send = [this](const CanFrame& frame) {
      if (const auto host = host_.lock(); host && !(*host)->is_off()) carry(frame, **host);
    };
  }

  std::unique_ptr<Channel> connect() {
    auto node = std::make_unique<Node>(clock_);
    const auto self = std::make_shared<Node*>(node.get());
    host_ = self;
    node->off_until = off_until_;
    node->full_until = full_until_;
    node->on_send = [this, self](const CanFrame& frame) {
      (*self)->sent.clear();
      carry(frame, device);
      if (!random_.chance(0.002)) return;
      (random_.chance(0.5) ? off_until_ : full_until_) = clock_.now() + random_.below(5000) * 1ms;
      (*self)->off_until = off_until_;
      (*self)->full_until = full_until_;
    };
    return open_isotp(clock_, std::move(node), {.tx = request_id, .rx = reply_id, .frame_gap = 300us});
  }

  Node device;

 private:
  void carry(const CanFrame& frame, Node& to) {
    if (random_.chance(0.01)) return;
    to.deliver(frame, random_.chance(0.01) ? 900us : 250us);
    if (random_.chance(0.01)) to.deliver(frame);
  }

  Clock& clock_;
  Random random_;
  std::weak_ptr<Node*> host_;
  Time off_until_, full_until_;
};

void send_to_bus(void* user, const std::uint8_t* data, std::size_t size) {
  static_cast<Node*>(user)->send({reply_id, Bytes(view_of(data, size))});
}

constexpr ByteView password = "open sesame, please";

void run_shim(Node& bus) {
  std::vector<std::uint8_t> memory(FEELER_SHIM_MEMORY(64, 4));
  feeler_shim shim;
  feeler_can port;
  const feeler_isotp_config isotp{.send = send_to_bus, .user = &bus, .block_size = 4};
  const feeler_shim_config config{.write = feeler_can_write,
                                  .user = &port,
                                  .memory = memory.data(),
                                  .memory_size = memory.size(),
                                  .in_flight = 4,
                                  .run = [](void*, const std::uint8_t* data, std::size_t size) {
                                    if (!password.starts_with(view_of(data, size))) return feeler_incorrect();
                                    return size == password.size() ? feeler_complete() : feeler_incomplete();
                                  }};
  feeler_shim_init(&shim, &config);
  feeler_can_init(&port, &shim, &isotp);
  for (;;) {
    while (feeler_can_poll(&port) != 0) {
    }
    const Bytes frame = bus.receive(never).value().data;
    feeler_can_feed(&port, data_of(frame), frame.size());
  }
}

Bytes uds_reply(ByteView request) {
  if (request == hex("3e00") || request == hex("1001"))
    return one_byte(byte_at(request, 0) + 0x40U) + request[1];
  if (request == hex("22f190")) return hex("62f190") + Bytes(40, 'V');
  const unsigned code = request[0] != 0x22 ? 0x11 : request.size() != 3 ? 0x13 : 0x31;
  return hex("7f") + request[0] + one_byte(code);
}

void run_ecu(Clock& clock, Node& bus) {
  std::vector<std::uint8_t> request(256);
  Bytes reply;
  const feeler_isotp_config config{
      .send = send_to_bus, .user = &bus, .buffer = request.data(), .buffer_size = request.size()};
  feeler_isotp isotp;
  feeler_isotp_init(&isotp, &config);
  for (;;) {
    const Bytes frame = bus.receive(never).value().data;
    const auto now_ms = static_cast<std::uint32_t>(clock.now().time_since_epoch() / 1ms);
    if (const std::size_t size = feeler_isotp_feed(&isotp, data_of(frame), frame.size())) {
      reply = uds_reply(view_of(request.data(), size));
      feeler_isotp_send(&isotp, data_of(reply), reply.size(), now_ms);
    }
    while (feeler_isotp_poll(&isotp, now_ms) != 0) clock.sleep_for(300us);
  }
}

/// Runs sweeps, several at once, and checks that each verdict is right and that nothing is found.
void check_sweeps(Clock& clock, const DeviceConfig& board, const std::vector<Query>& sweeps,
                  const std::function<bool(const Input&, const Result&)>& is_right) {
  Device device(clock, board);
  device.connect();
  KnownFaults known;
  std::vector<std::string> findings, wrong;
  Runner runner(device, known, {.on_fault = [&](const FaultReport& report) {
                  findings.push_back(report.finding.fault.describe());
                }});
  for (std::size_t next = 0; next < sweeps.size() || runner.outstanding() > 0;) {
    while (next < sweeps.size() && runner.has_room()) runner.submit(sweeps[next++]);
    const Answer answer = runner.receive();
    for (std::size_t i = 0; i < answer.results.size(); ++i) {
      if (!is_right(answer.query.input(i), answer.results[i])) {
        wrong.push_back(to_hex(answer.query.input(i)) + " " +
                        std::string(name_of(answer.results[i].outcome)));
      }
    }
  }
  CAPTURE(findings, wrong);
  CHECK(findings.empty());
  CHECK(wrong.empty());
  FaultCounts faults = device.stats().link.faults;
  CHECK(faults["full transmit queue"] > 0);
  CHECK(faults["missing flow control"] + faults["frames out of sequence"] > 0);
}

}  // namespace

TEST_CASE("the shim's sweeps give right verdicts and no finding over a failing CAN bus") {
  SimulatedClock clock;
  BadBus bus(clock, GENERATE(range(1, 6)));
  const Task firmware = clock.spawn([&] { run_shim(bus.device); });
  const DeviceConfig board{
      .name = "shim",
      .open_link = [&] { return stream_over(bus.connect()); },
      .make_dialect = [](const DialectServices& services) { return make_shim_dialect(services); }};
  std::vector<Query> sweeps;
  for (std::uint64_t id = 0; id < 1500; ++id) {
    Query& sweep =
        sweeps.emplace_back(Query{.id = id, .prefix = Bytes(password.substr(0, id * 7 % password.size()))});
    for (unsigned byte = ' '; byte <= 'z'; ++byte) sweep.candidates.push_back(one_byte(byte));
  }
  check_sweeps(clock, board, sweeps, [](const Input& input, const Result& result) {
    if (!password.starts_with(input)) return result.outcome == Outcome::incorrect;
    return result.outcome == (input == password ? Outcome::complete : Outcome::incomplete);
  });
}

TEST_CASE("an ECU gives right verdicts and no finding over a failing CAN bus") {
  SimulatedClock clock;
  BadBus bus(clock, GENERATE(range(1, 6)));
  const Task firmware = clock.spawn([&] { run_ecu(clock, bus.device); });
  const DeviceConfig board{.name = "ecu",
                           .open_link = [&] { return bus.connect(); },
                           .make_dialect =
                               [](const DialectServices& services) {
                                 return make_diagnostic_dialect(services, {AllowList(Protocol::uds)});
                               }};
  std::vector<Query> sweeps;
  sweeps.reserve(200);
  for (std::uint64_t id = 0; id < 200; ++id) {
    sweeps.push_back(
        {.id = id, .prefix = hex("22f1"), .candidates = {hex("90"), hex("91"), Bytes(20, 'x'), ""}});
  }
  // The dialect may give a request up, but must never take another's reply for its own.
  std::size_t given_up = 0;
  check_sweeps(clock, board, sweeps, [&](const Input& input, const Result& result) {
    given_up += result.outcome == Outcome::unknown ? 1 : 0;
    return result.outcome == Outcome::unknown || result.reply == uds_reply(input);
  });
  CHECK(given_up < sweeps.size() / 20);
}
