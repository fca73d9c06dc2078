// Decodes one Thumb or RV32 instruction, as far as its size and its effect on the flow of control.
#pragma once

#include "host/elf/elf_file.hpp"

namespace feeler {

struct Instruction {
  enum class Flow {
    next,
    branch,    ///< to the target or to the next
    jump,      ///< to the target
    call,      ///< of the target, if that is known
    indirect,  ///< a jump to a computed address
    leave,     ///< a return, or a trap
  };

  std::uint32_t size = 2;
  Flow flow = Flow::next;
  std::optional<std::uint32_t> target;
  unsigned table_entry_size = 0;   ///< of the table of offsets that follows a TBB or a TBH
  unsigned conditional_count = 0;  ///< of an IT: how many instructions after it may be skipped
};

/// `code` starts at `address`. Missing bytes count as zeros.
Instruction decode_instruction(Isa isa, ByteView code, std::uint32_t address);

}  // namespace feeler
