#include "tests/rigs/simulated_ecu.hpp"

#include <algorithm>

#include "base/endian.hpp"
#include "host/device/guard/given_steps.hpp"

namespace feeler::test {

class SimulatedEcu::Port final : public Channel {
 public:
  explicit Port(SimulatedEcu& ecu) : ecu_(ecu), number_(ecu.connection_) {}

  std::string name() const override { return "the simulated bus"; }
  std::size_t max_message() const override { return UDS_MAX_MESSAGE; }

  bool send(ByteView message) override {
    check();
    ecu_.wire.push_back({ecu_.clock_.now(), Bytes(message)});
    ecu_.clock_.sleep_for(1ms);
    if (ecu_.random.chance(ecu_.lose)) return true;
    ecu_.handle(Bytes(message));
    if (ecu_.random.chance(ecu_.repeat)) ecu_.handle(Bytes(message));
    return true;
  }

  std::optional<Bytes> receive(Time deadline) override {
    auto& replies = ecu_.replies_;
    const bool comes = !replies.empty() && replies.begin()->first <= deadline;
    ecu_.clock_.sleep_until(comes ? replies.begin()->first : deadline);
    check();
    if (!comes) return std::nullopt;
    return replies.extract(replies.begin()).mapped();
  }

 private:
  void check() const {
    if (number_ != ecu_.connection_) throw LinkError("the simulated bus was unplugged", "");
  }

  SimulatedEcu& ecu_;
  unsigned number_;
};

std::unique_ptr<Link> SimulatedEcu::connect() {
  if (clock_.now() < unplugged_until_) throw LinkError("the simulated bus is unplugged", "");
  return std::make_unique<Port>(*this);
}

void SimulatedEcu::disconnect(Duration duration) {
  ++connection_;
  unplugged_until_ = clock_.now() + duration;
}

void SimulatedEcu::power_up() {
  hung = faulted_ = false;
  server = {.send =
                [](void* user, const std::uint8_t* data, std::size_t size) {
                  auto& ecu = *static_cast<SimulatedEcu*>(user);
                  if (!ecu.faulted_) ecu.reply(Bytes(view_of(data, size)));
                },
            .peek = [](void* user, std::uint32_t address) -> std::uint8_t {
              static_cast<SimulatedEcu*>(user)->faulted_ |= address < UDS_RAM_START;
              return 0;
            },
            .user = this,
            .modified = server.modified,
            .erases = server.erases,
            .wrong_keys = server.wrong_keys};
}

void SimulatedEcu::reboot() {
  power_up();
  up_at_ = clock_.now() + boot_time;
}

void SimulatedEcu::handle(const Bytes& request) {
  if (hung || clock_.now() < up_at_ || quirk(request)) return;
  uds_handle(&server, data_of(request), request.size(),
             static_cast<std::uint32_t>(clock_.now().time_since_epoch() / 1ms));
  crashes += faulted_ ? 1 : 0;
  if (faulted_ || server.wants_reset != 0) reboot();
}

void SimulatedEcu::reply(const Bytes& message, Duration after) {
  const auto deliver = [&](Duration delay) {
    if (random.chance(late)) delay += random.below(600) * 1ms;
    if (!random.chance(lose))
      replies_.emplace(std::max(clock_.now(), stalled_until_) + after + delay, message);
  };
  deliver(2ms);
  if (random.chance(repeat)) deliver(2ms + random.below(8) * 1ms);
}

std::size_t SimulatedEcu::count(ByteView start) const {
  return std::ranges::count_if(wire, [&](const Heard& heard) { return heard.request.starts_with(start); });
}

std::optional<Bytes> SimulatedEcu::truth(const Setup& setup, const Bytes& request) {
  SimulatedClock clock;
  SimulatedEcu ecu(clock);
  for (const Bytes& step : setup) ecu.handle(step);
  ecu.replies_.clear();
  ecu.handle(request);
  return ecu.replies_.empty() ? std::nullopt : std::optional(ecu.replies_.rbegin()->second);
}

void EcuBench::configure() {
  device_config.open_link = [this] { return ecu.connect(); };
  device_config.allows = [this](ByteView request) { return config.allowed.allows(request); };
  const auto record = device_config.wear.record;
  device_config.wear = config.allowed.wear_guard();
  device_config.wear.record = record;
  device_config.make_dialect = [this](const DialectServices& services) {
    return make_diagnostic_dialect(services, config);
  };
}

void EcuBench::start(bool avoid) {
  configure();
  device.emplace(clock, device_config).connect();
  runner.emplace(*device, known, RunnerOptions{.avoid = avoid, .on_fault = [this](const FaultReport& report) {
                                                 if (report.is_new) findings.push_back(report.finding);
                                               }});
}

void EcuBench::allow_unlocking() {
  config.allowed.allow_unlocking();
  config.compute_key = [](std::uint8_t /*level*/, const Bytes& seed) {
    return big_endian_bytes(big_endian<std::uint32_t>(seed, 0) ^ UDS_KEY_MASK, 4);
  };
}

void EcuBench::allow_flashing(std::uint64_t erases) {
  allow_unlocking();
  for (const char* entry : {"request-download", "transfer-data", "request-transfer-exit"})
    config.allowed.allow(entry);
  for (const char* entry : {"programming-session", "erase-memory"}) config.allowed.allow_in_setup(entry);
  config.allowed.set_budget("erase-memory", erases);
}

void EcuBench::give(const Sequence& recording) {
  WearGuard guard = config.allowed.wear_guard();
  guard.record = device_config.wear.record;
  GivenSteps(guard).add("recording", recording);
}

Sequence flash_recording() {
  const Bytes page = random_bytes(UDS_FLASH_PAGE, 1);
  return {hex("10 03"),        hex("10 02"),
          hex("27 01"),        hex("27 02 12 34 56 78"),
          hex("31 01 FF 00"),  hex("34 00 44 00 00 80 00 00 00 01 80"),
          hex("36 01") + page, hex("36 02") + page,
          hex("36 03") + page, hex("37")};
}

std::vector<Result> EcuBench::sweep(const Setup& setup, std::vector<Bytes> requests) {
  return runner->ask({.setup = setup, .candidates = std::move(requests)}).results;
}

Result EcuBench::play(std::string_view request) {
  return runner->ask({.candidates = {hex(request)}, .raw = true}).results[0];
}

std::uint64_t EcuBench::link_faults() const {
  std::uint64_t total = 0;
  for (const auto& [cause, count] : device->stats().link.faults) total += count;
  return total;
}

}  // namespace feeler::test
