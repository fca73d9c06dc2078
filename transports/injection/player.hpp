// Sends a script's frames, and watches a cyclic frame that shows that the ECU is alive.
#pragma once

#include "base/error.hpp"
#include "transports/injection/script.hpp"

namespace feeler::injection {

struct Heartbeat {
  CanId id;
  /// The silence that counts as a stop. If none is set, the first connection measures one.
  std::optional<Duration> timeout;
};

enum class Pulse { steady, paused, stopped };

class Player {
 public:
  /// `heartbeat` may be null.
  Player(Clock& clock, CanBus& bus, std::shared_ptr<Heartbeat> heartbeat)
      : clock_(clock), bus_(bus), heartbeat_(std::move(heartbeat)) {}

  /// False if the cyclic frame has not come by the deadline.
  bool await_heartbeat(Time deadline);
  LinkError explain_silence() const;

  /// Then takes what arrives for `quiet`, and until the cyclic frame has come twice. Throws LinkError.
  Pulse play(const Script& script, Duration quiet);

 private:
  void send(const CanFrame& frame);
  void hear_until(Time until, std::uint64_t enough_beats = UINT64_MAX);

  Clock& clock_;
  CanBus& bus_;
  std::shared_ptr<Heartbeat> heartbeat_;
  std::uint64_t beats_ = 0;
  Time last_beat_{};
  bool has_paused_ = false;
};

/// The first frames as candump writes them, such as "7E0#10053E3E3E3E3E3E".
std::string describe(const Script& script);

}  // namespace feeler::injection
