// The UDS server of boards/ecu behind a link that loses, repeats and delays messages, in simulated
// time, with feeler's own Device and triage in front of it.
#pragma once

#include "base/random.hpp"
#include "boards/ecu/uds_server.h"
#include "host/device/diagnostic/diagnostic.hpp"
#include "host/triage/runner.hpp"
#include "tests/rigs/scripted_port.hpp"

namespace feeler::test {

inline Setup extended() { return {hex("10 03")}; }

/// A whole download to the ECU, with the key for some other seed.
Sequence flash_recording();

class SimulatedEcu {
 public:
  explicit SimulatedEcu(Clock& clock) : clock_(clock) { power_up(); }

  /// The chance for each message, either way. Only replies come late.
  double lose = 0, repeat = 0, late = 0;
  Random random{1};
  Duration boot_time = 20ms;
  /// Sees each request first, and returns true if it has dealt with it.
  std::function<bool(const Bytes& request)> quirk = [](const Bytes&) { return false; };

  struct Heard {
    Time time;
    Bytes request;
  };
  std::vector<Heard> wire;  ///< all that the host sent
  unsigned crashes = 0;
  bool hung = false;
  uds_server server{};

  void reboot();
  /// The ECU stands still, and then answers what it has heard.
  void stall(Duration duration) { stalled_until_ = clock_.now() + duration; }
  /// Breaks the host's link, which cannot be opened again for this long.
  void disconnect(Duration duration);
  void reply(const Bytes& message, Duration after = 0s);
  std::size_t count(ByteView start) const;
  std::unique_ptr<Link> connect();

  /// What a healthy server in this set-up answers at last; nothing for silence or a crash.
  static std::optional<Bytes> truth(const Setup& setup, const Bytes& request);

 private:
  class Port;
  void power_up();
  void handle(const Bytes& request);

  Clock& clock_;
  Time up_at_{}, stalled_until_{}, unplugged_until_{};
  unsigned connection_ = 0;
  bool faulted_ = false;
  std::multimap<Time, Bytes> replies_;
};

struct EcuBench {
  SimulatedClock clock;
  SimulatedEcu ecu{clock};
  DiagnosticConfig config{.allowed = AllowList(Protocol::uds), .sessions = {extended()}};
  DeviceConfig device_config{.name = "ecu", .reset = {[this](Link*) { ecu.reboot(); }}};
  KnownFaults known;
  std::vector<Finding> findings;
  std::optional<Device> device;
  std::optional<Runner> runner;

  void allow_unlocking();
  /// The guard and the key program of the guide's board file.
  void allow_flashing(std::uint64_t erases);
  /// As if it were a seed.
  void give(const Sequence& recording);
  /// Brings `device_config` into line with `config`.
  void configure();
  /// Connects, with the settings as they are now.
  void start(bool avoid = false);

  std::vector<Result> sweep(const Setup& setup, std::vector<Bytes> requests);
  Result ask(const Setup& setup, std::string_view request) { return sweep(setup, {hex(request)})[0]; }
  /// As `replay` sends it.
  Result play(std::string_view request);
  std::uint64_t link_faults() const;
};

}  // namespace feeler::test
