// The chip behind one connection to a GDB server: its resets, its breakpoints and its memories.
#pragma once

#include "host/probe/firmware.hpp"
#include "transports/gdb/client.hpp"

namespace feeler {

class Chip {
 public:
  /// Leaves the CPU halted. Throws LinkError, or UsageError if the CPU is not the firmware's.
  Chip(Clock& clock, std::unique_ptr<Stream> stream, const Firmware& firmware, const ProbeSettings& settings);
  /// Gives the chip back to its firmware, if the server is still there.
  ~Chip();
  Chip(const Chip&) = delete;
  Chip& operator=(const Chip&) = delete;

  gdb::Client& client() { return client_; }
  Isa isa() const { return firmware_.isa(); }
  gdb::Server server() const { return client_.server(); }
  bool is_emulated() const { return server() == gdb::Server::qemu; }

  /// r0 to r15 and xPSR; or x0 to x31 and the PC.
  std::vector<std::uint32_t> registers() { return client_.registers(isa() == Isa::thumb ? 17 : 33); }
  unsigned pc_number() const { return isa() == Isa::thumb ? 15 : 32; }
  std::uint32_t pc() { return registers()[pc_number()]; }

  void halt();
  /// Leaves the CPU halted, with no breakpoint or watchpoint.
  void reset();
  /// False if the CPU did not get there in time. Either way it is then halted.
  bool run_to(std::uint32_t address, Duration limit);
  /// Then halts it outside any exception handler and IT block, where other code can take over.
  void run_for(Duration time);

  /// SIZE_MAX for an emulator.
  std::size_t breakpoint_limit() const { return breakpoint_limit_; }
  /// These replace all that are set, and need a halted CPU.
  void set_breakpoints(const std::set<std::uint32_t>& wanted);
  void set_watchpoints(const std::set<std::uint32_t>& wanted);
  /// QEMU drops a watchpoint's stop that falls together with a requested halt, but names the watchpoint at
  /// its next stop. Call this after such a halt: it may run one instruction to bring that stop about.
  std::optional<gdb::Stop> find_dropped_stop();

  /// Of a Cortex-M.
  std::uint32_t vector_table();
  /// The handlers that a fault can reach on a Cortex-M; none on RV32.
  std::set<std::uint32_t> fault_handlers(bool with_interrupts);
  bool has_cycle_counter();

  /// Throws if the chip does not hold the firmware: LinkError if it looks locked, and else UsageError.
  void verify();
  /// Throws UsageError unless this is RAM. Writes to both its ends, unless the server knows it as flash.
  void test_ram(Span ram);

 private:
  void verify_section(const ElfFile& file, const ElfSection& section);

  Clock& clock_;
  const Firmware& firmware_;
  const ProbeSettings& settings_;
  gdb::Client client_;
  std::size_t breakpoint_limit_ = 0;
  std::set<std::uint32_t> breakpoints_, watchpoints_;
};

}  // namespace feeler
