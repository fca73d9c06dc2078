// A model of a Cortex-M3 as a debugger sees it: flash that refuses writes, RAM, halting, and six breakpoints.
// Unicorn runs its instructions. It has no interrupts and no watchpoints, and every fault is a HardFault.
#pragma once

#include <unicorn/unicorn.h>

#include <map>

#include "host/elf/elf_file.hpp"

namespace feeler::test {

class CortexM3 {
 public:
  static constexpr Span flash{0, 1 << 20}, ram{0x20000000, 128 << 10}, system{0xE0000000, 1 << 20};

  explicit CortexM3(const ElfFile& firmware);
  ~CortexM3() { uc_close(engine_); }
  CortexM3(const CortexM3&) = delete;
  CortexM3& operator=(const CortexM3&) = delete;

  bool is_halted() const { return is_halted_; }
  void run(unsigned instructions);

  /// The debugger's accesses. Nothing, or false, is a bus error.
  std::optional<std::uint32_t> read(std::uint32_t address, unsigned size);
  bool write(std::uint32_t address, unsigned size, std::uint32_t value);

 private:
  void reset();
  void halt(std::uint32_t reason);
  void step_begins(std::uint32_t pc);
  void enter_hard_fault(uc_err error);
  std::uint32_t read_system(std::uint32_t address);
  void write_system(std::uint32_t address, std::uint32_t value);
  void transfer_register(std::uint32_t selector);
  std::uint32_t get(int id);
  void set(int id, std::uint32_t value);

  uc_engine* engine_ = nullptr;
  std::map<std::uint32_t, std::uint32_t> registers_;  ///< of the system space
  std::set<std::uint32_t> breakpoints_;
  bool is_halted_ = false, was_reset_ = false;
  std::uint32_t exception_ = 0, last_pc_ = 0, cycles_ = 0, slice_end_ = 0;
};

}  // namespace feeler::test
