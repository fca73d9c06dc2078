// How busy a device stays behind a probe on which each packet takes 1 ms, in simulated time. The real
// dialect, GDB client, mailbox and shim run. Only the server and the CPU's speed are a model.
#include <fmt/core.h>

#include <cstdlib>
#include <cstring>

#include "base/url.hpp"
#include "feeler/mailbox.h"
#include "host/device/device.hpp"
#include "host/device/shim/shim_dialect.hpp"
#include "host/probe/mailbox.hpp"
#include "transports/simulated_line.hpp"

namespace feeler {
namespace {

/// The shim calls plain functions, so there is one CPU at a time.
struct SimulatedCpu {
  explicit SimulatedCpu(Clock& given) : clock(given), resumed(given) { current = this; }

  /// Takes this much of the time in which the CPU is not halted.
  void work(Duration time) {
    for (; time > 0s; time -= 10us) {
      while (!is_running) resumed.wait_until(never);
      clock.sleep_for(std::min<Duration>(time, 10us));
    }
  }

  static inline SimulatedCpu* current = nullptr;
  Clock& clock;
  Signal resumed;
  bool is_running = false;
  Duration busy{};
};

/// Its only memory is the mailbox, at address 0.
void serve_gdb(Stream& line, SimulatedCpu& cpu) {
  auto* memory = const_cast<char*>(reinterpret_cast<volatile char*>(&feeler_mailbox));
  const auto reply = [&](ByteView text) { line.write(gdb::encode_packet(text)); };
  for (gdb::PacketDecoder decoder;;) {
    for (const auto& [kind, data] : decoder.feed(line.read(never))) {
      ByteView rest = ByteView(data).substr(1);
      const auto address = std::strtoul(std::string(take_until(rest, ',')).c_str(), nullptr, 16);
      const auto size = std::strtoul(std::string(take_until(rest, ':')).c_str(), nullptr, 16);
      if (data == "\x03" || data == "?") {
        cpu.is_running = false;
        reply("S02");
      } else if (data == "c") {
        cpu.is_running = true;
        cpu.resumed.notify();
      } else if (data[0] == 'm') {
        reply(to_hex({memory + address, size}));
      } else if (data[0] == 'M') {
        from_hex(rest)->copy(memory + address, size);
        reply("OK");
      } else {
        reply(data.starts_with("qSupported") ? "PacketSize=400" : "");
      }
    }
  }
}

class MailboxStream final : public Stream {
 public:
  MailboxStream(Clock& clock, std::unique_ptr<Stream> line, bool access_while_running)
      : client_(clock, std::move(line)),
        mailbox_(*Mailbox::find(clock, client_, 0, {.access_while_running = access_while_running})) {}

  std::string name() const override { return "the model"; }
  void write(ByteView bytes) override { mailbox_.post(bytes); }
  Bytes read(Time deadline) override { return mailbox_.poll(deadline).bytes; }

 private:
  gdb::Client client_;
  Mailbox mailbox_;
};

/// The share of the time in which the target runs.
double measure(bool access_while_running, unsigned candidates) {
  SimulatedClock clock;
  SimulatedCpu cpu(clock);
  std::vector<std::uint8_t> memory(FEELER_SHIM_MEMORY(256, 16));
  const feeler_shim_config config{.write = feeler_mailbox_write,
                                  .memory = memory.data(),
                                  .memory_size = memory.size(),
                                  .in_flight = 16,
                                  .per_poll = 1};
  feeler_shim shim;
  feeler_mailbox_init();
  feeler_shim_init(&shim, &config);
  auto ends = make_simulated_line(clock, {.latency = 500us});
  const Task server = clock.spawn([&] { serve_gdb(*ends.second, cpu); });
  const Task firmware = clock.spawn([&] {
    for (cpu.work(1us);;) {
      if (feeler_mailbox_poll(&shim) == 0) cpu.work(10us);
    }
  });
  Device device(
      clock, {.name = "the model",
              .open_link =
                  [&] {
                    return std::make_unique<MailboxStream>(clock, std::move(ends.first),
                                                           access_while_running);
                  },
              .make_dialect = [](const DialectServices& services) { return make_shim_dialect(services); }});
  device.connect();

  Query query{.prefix = Bytes(16, 'a'), .wants = {.offset = true}};
  for (unsigned byte = 0; byte < candidates; ++byte) query.candidates.push_back(one_byte(byte));
  const Time began = clock.now();
  while (clock.now() < began + 2s) {
    // A new prefix for each sweep, which has to cross the link.
    for (; device.has_room(); ++query.prefix[0]) device.submit({.query = query});
    if (!std::holds_alternative<Answer>(device.receive())) return 0;
  }
  return to_seconds(cpu.busy) / to_seconds(clock.now() - began);
}

}  // namespace
}  // namespace feeler

void feeler_mailbox_wait() { feeler::SimulatedCpu::current->work(std::chrono::microseconds(10)); }

/// As slow as the reference rig. It takes digits, so that a sweep's results come in several runs.
feeler_verdict feeler_target(const std::uint8_t* data, std::size_t size) {
  const std::chrono::microseconds time(20 + size);
  feeler::SimulatedCpu::current->work(time);
  feeler::SimulatedCpu::current->busy += time;
  return data[size - 1] >= '0' && data[size - 1] <= '9' ? feeler_incomplete() : feeler_incorrect_at(size - 1);
}

int main() {
  constexpr double target = 0.70;
  bool is_met = true;
  fmt::print("| With 1 ms for each packet | Sweeps of 256 | Sweeps of 16 |\n|---|--:|--:|\n");
  for (const bool while_running : {true, false}) {
    const double busy = feeler::measure(while_running, 256);
    fmt::print("| Memory is reached while the CPU {} | {:.0f}% | {:.0f}% |\n",
               while_running ? "runs" : "is halted", 100 * busy, 100 * feeler::measure(while_running, 16));
    is_met &= busy >= target;
  }
  if (!is_met) fmt::print("MISSED: the device is to be {:.0f}% busy with sweeps of 256\n", 100 * target);
  return is_met ? 0 : 1;
}
