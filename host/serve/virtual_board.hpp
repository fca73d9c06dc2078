// A board on the PC: it starts the firmware's process, and starts it again after a crash or a hang.
#pragma once

#include <optional>

#include "host/elf/symbols.hpp"
#include "host/serve/firmware.hpp"
#include "transports/descriptor_stream.hpp"

namespace feeler {

class VirtualBoard {
 public:
  /// Boots it. `send` gets what the board writes to its UART. Throws UsageError.
  VirtualBoard(RealClock& clock, ServeOptions options, std::function<void(ByteView)> send);
  ~VirtualBoard();
  VirtualBoard(const VirtualBoard&) = delete;
  VirtualBoard& operator=(const VirtualBoard&) = delete;

  /// Bytes for its UART. Those that come while it is down are lost.
  void receive(ByteView bytes);

  /// Runs it for a moment. Call it from the program's own stack, which the firmware inherits.
  /// Throws UsageError if it no longer boots.
  void step();

 private:
  class Life;

  void boot();
  void watch();
  void note_death();
  void take_output(ByteView bytes);
  void say(std::string_view text);

  RealClock& clock_;
  ServeOptions options_;
  std::function<void(ByteView)> send_;
  std::unique_ptr<SharedRam, void (*)(SharedRam*)> shared_;
  std::shared_ptr<Life> life_;
  Symbols symbols_;  ///< the target's

  /// The heartbeat as last seen, and the time and the CPU time when it was first seen.
  std::uint64_t heartbeat_ = 0;
  Time beat_at_;
  Duration beat_cpu_{};
  std::optional<Time> bitten_at_;

  std::string last_output_;
  std::size_t said_ = 0;
};

}  // namespace feeler
