// Faults, and what triage makes of them.
#pragma once

#include "base/time.hpp"
#include "host/core/code_place.hpp"
#include "host/core/query.hpp"

namespace feeler {

/// How a device went down.
struct Fault {
  /// Stored by number: add only at the end.
  enum class Cause : std::uint8_t {
    reboot,     ///< it restarted, and did not say why
    silence,    ///< it stopped answering
    exception,  ///< a CPU exception or a signal
    watchdog,
    canary,  ///< the target wrote past the end of its input
    assertion,
    memory_changed,  ///< memory that no input may change; the address is the start of its region
    sanitizer,       ///< its report is in the finding's log
  };

  Cause cause = Cause::reboot;
  std::optional<std::uint32_t> pc, lr, status, address;
  /// Only a debug probe gives these. The registers are r0 to r15 and xPSR, or x0 to x31 and the PC.
  std::vector<std::uint32_t> registers;
  std::vector<StackFrame> backtrace;  ///< from the PC outwards
  static constexpr std::size_t most_registers = 33, most_frames = 32;

  Outcome outcome() const {
    return cause == Cause::silence || cause == Cause::watchdog ? Outcome::hang : Outcome::crash;
  }
  /// Whether the device itself reported it. Silence or a reboot could also come from outside.
  bool self_reported() const { return cause != Cause::reboot && cause != Cause::silence; }
  /// "CPU exception at pc 0x000102a4".
  std::string describe() const;

  bool operator==(const Fault&) const = default;
};

/// Whether this is one input, many times over.
bool is_repetition(const Sequence& inputs);

/// One distinct fault.
struct Finding {
  std::string signature;  ///< equal for duplicates; safe in a file name
  Fault fault;
  Case reproducer;    ///< minimised. Its inputs are run raw, unless it `needs_fix_up`
  Sequence original;  ///< the inputs as first seen
  unsigned reproduced = 0, attempts = 0;
  bool confirmed = false;
  std::uint64_t hits = 1;
  std::string log;  ///< what the device printed around it. Escape it
  std::string board;
  std::string firmware;
  Duration found_after{};  ///< since the campaign began
  /// Other boards with this firmware on which it was reproduced, and on which it was not. Sorted.
  std::vector<std::string> also_on, not_on;
  /// It has been seen, and triage has not finished with it. Its reproducer is what was running then.
  bool is_unexamined = false;
  /// The shim's fix_up hook is what fails, so the inputs must run with it.
  bool needs_fix_up = false;

  /// One input brings the device down once it has run often enough.
  bool is_leak() const { return !is_unexamined && is_repetition(reproducer.inputs); }
  /// It repeats on one board and on no other, so it is not confirmed.
  bool is_board_fault() const { return also_on.empty() && !not_on.empty(); }
};

}  // namespace feeler
