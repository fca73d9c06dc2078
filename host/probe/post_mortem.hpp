// Reads from a halted CPU what went wrong, with its registers and a backtrace.
#pragma once

#include "host/core/finding.hpp"
#include "host/elf/debug_info.hpp"
#include "host/elf/symbols.hpp"
#include "host/probe/chip.hpp"
#include "host/probe/injection.hpp"

namespace feeler {

class PostMortem {
 public:
  /// `injection` is null if the firmware holds the shim.
  PostMortem(const Firmware& firmware, const Injection* injection);

  /// `cause` stands unless the CPU is found in a fault handler.
  Fault examine(Chip& chip, Fault::Cause cause) const;
  /// Whether the injected code, which started on the stack at `stack_top`, is still among the callers.
  bool is_under_injected_code(Chip& chip, const Fault& fault, std::uint32_t stack_top) const;

 private:
  void leave_handler(Chip& chip, Fault& fault) const;
  void leave_trap(Chip& chip, Fault& fault) const;
  std::optional<std::uint32_t> process_stack(Chip& chip) const;
  std::vector<std::uint32_t> return_addresses(Chip& chip, const Fault& fault) const;
  void add_backtrace(Chip& chip, Fault& fault) const;
  const ElfFile* file_with_code_at(std::uint32_t address) const;
  bool follows_call(std::uint32_t address) const;

  Isa isa_;
  const Injection* injection_;
  std::vector<const ElfFile*> files_;
  Symbols symbols_;
};

}  // namespace feeler
