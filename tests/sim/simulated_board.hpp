// A board in simulated time: the real shim around a target, behind a simulated serial line.
#pragma once

#include "feeler/shim.h"
#include "host/device/device.hpp"
#include "transports/simulated_line.hpp"

namespace feeler {

/// The defaults are the reference rig of the benchmarks.
struct Rig {
  LineModel line = LineModel::uart(115200, 1ms);
  Duration per_execution = 20us;
  Duration per_input_byte = 1us;
  std::size_t max_input = 256;
  std::uint8_t in_flight = 4;
  std::size_t assist = 0;  ///< bytes of memory for the shim's assist; 0 for a shim without it
  bool sweeps = true;      ///< false: one whole input per round trip

  Duration boot_time = 50ms;
  bool record = true;      ///< it has no-init RAM
  bool resettable = true;  ///< the host can reset it
  std::optional<Duration> watchdog;
  std::string identity = "simulated";
};

class SimulatedBoard;

struct SimulatedTarget {
  /// May call the board's crash(), hang(), crash_after(), spend() and print().
  std::function<feeler_verdict(SimulatedBoard& board, const std::uint8_t* data, std::size_t size)> run;
  /// Called at every boot, to clear the target's state.
  std::function<void()> boot;
  /// The shim's optional hooks.
  void (*reset)() = nullptr;
  std::size_t (*fix_up)(std::uint8_t*, std::size_t, std::size_t) = nullptr;
  std::uint32_t (*cycles)() = nullptr;
  bool stateful = false;
  std::uint16_t setup_size = 0;  ///< on top of the rig's longest input
  std::size_t (*reply)(std::uint8_t*, std::size_t) = nullptr;
  void (*save)() = nullptr;
  void (*restore)() = nullptr;
};

class SimulatedBoard {
 public:
  SimulatedBoard(Clock& clock, Rig rig, SimulatedTarget target);
  SimulatedBoard(const SimulatedBoard&) = delete;
  SimulatedBoard& operator=(const SimulatedBoard&) = delete;

  /// For a Device, which must not outlive the board.
  DeviceConfig device_config();

  std::uint64_t executions() const { return executions_; }
  std::uint64_t boots() const { return boots_; }
  /// The board's own time, which is exact while the target runs.
  Time now() const { return std::max(local_time_, clock_.now()); }
  LineModel& line() { return board_end_->model(); }

  // For the target.

  [[noreturn]] void crash(std::uint32_t pc, unsigned cause = FEELER_FAULT_EXCEPTION);
  [[noreturn]] void hang();
  void crash_after(Duration delay, std::uint32_t pc);
  void spend(Duration duration) { local_time_ += duration; }
  void print(ByteView text) { board_end_->write_at(now(), text); }

  // For the world outside.

  /// As the reset button does.
  void reboot();
  /// The board stands still, and then carries on.
  void stall(Duration duration) { stalled_until_ = clock_.now() + duration; }
  /// Breaks the host's link, which cannot be opened again for this long.
  void disconnect(Duration duration);

 private:
  class Connection;
  struct Crash {};
  struct Hang {};

  void live();
  void serve();
  void write(ByteView bytes);
  feeler_verdict execute(const std::uint8_t* data, std::size_t size);

  Clock& clock_;
  Rig rig_;
  SimulatedTarget target_;
  std::unique_ptr<LineEnd> host_end_, board_end_;

  std::vector<std::uint8_t> memory_, assist_memory_;
  feeler_record record_{};
  feeler_shim_config config_{};
  feeler_shim shim_{};
  Bytes frame_;

  Time local_time_, stalled_until_, unplugged_until_;
  Time dies_at_ = never;
  std::uint32_t dying_pc_ = 0;
  std::uint64_t executions_ = 0, boots_ = 0, connection_ = 0;
  Task task_;
};

}  // namespace feeler
