#include "host/elf/instruction.hpp"

#include <bit>

#include "base/endian.hpp"

namespace feeler {
namespace {

using Flow = Instruction::Flow;

constexpr std::uint32_t bits(std::uint32_t word, unsigned low, unsigned count = 1) {
  return word >> low & ((1U << count) - 1);
}
constexpr std::uint32_t sign_extended(std::uint32_t value, unsigned width) {
  return (value ^ 1U << (width - 1)) - (1U << (width - 1));
}

Instruction decode_narrow_thumb(std::uint32_t op, std::uint32_t pc) {
  if ((op & 0xFF00) == 0xDE00) return {2, Flow::leave};  // UDF
  if ((op & 0xF000) == 0xD000 && bits(op, 8, 4) != 0xF)
    return {2, Flow::branch, pc + sign_extended(bits(op, 0, 8) << 1, 9)};
  if ((op & 0xF800) == 0xE000) return {2, Flow::jump, pc + sign_extended(bits(op, 0, 11) << 1, 12)};
  if ((op & 0xF500) == 0xB100)
    return {2, Flow::branch, pc + (bits(op, 9) << 6 | bits(op, 3, 5) << 1)};  // CBZ
  if (op == 0x4770 || op == 0x46F7 || (op & 0xFF00) == 0xBD00)
    return {2, Flow::leave};                                                           // BX, MOV from LR; POP
  if ((op & 0xFF80) == 0x4780) return {2, Flow::call};                                 // BLX
  if ((op & 0xFF80) == 0x4700 || (op & 0xFD87) == 0x4487) return {2, Flow::indirect};  // BX; MOV or ADD to PC
  if ((op & 0xFF00) == 0xBF00 && bits(op, 0, 4) != 0)
    return {.conditional_count = 4 - static_cast<unsigned>(std::countr_zero(op))};
  return {};
}

Instruction decode_thumb(std::uint32_t word, std::uint32_t address) {
  const std::uint32_t first = bits(word, 0, 16), second = word >> 16, pc = address + 4;
  if (first < 0xE800) return decode_narrow_thumb(first, pc);
  if ((first & 0xF800) == 0xF000 && bits(second, 15) != 0) {
    const std::uint32_t sign = bits(first, 10), j1 = bits(second, 13), j2 = bits(second, 11);
    const std::uint32_t low = bits(second, 0, 11) << 1;
    if (bits(second, 12) != 0) {  // BL, or B.W
      const std::uint32_t high = sign << 24 | (j1 ^ sign ^ 1) << 23 | (j2 ^ sign ^ 1) << 22;
      return {4, bits(second, 14) != 0 ? Flow::call : Flow::jump,
              pc + sign_extended(high | bits(first, 0, 10) << 12 | low, 25)};
    }
    if (bits(second, 14) == 0 && bits(first, 7, 3) != 7)
      return {4, Flow::branch,
              pc + sign_extended(sign << 20 | j2 << 19 | j1 << 18 | bits(first, 0, 6) << 12 | low, 21)};
    if ((first & 0xFFF0) == 0xF7F0 && bits(second, 12, 4) == 0xA) return {4, Flow::leave};  // UDF.W
  }
  if ((first & 0xFFF0) == 0xE8D0 && (second & 0xFFE0) == 0xF000)  // TBB, TBH
    return {.size = 4, .flow = Flow::indirect, .table_entry_size = first == 0xE8DF ? 1 + bits(second, 4) : 0};
  const bool loads_many = (first & 0xFFD0) == 0xE890 || (first & 0xFFD0) == 0xE910;
  const bool loads_pc = loads_many ? bits(second, 15) != 0 : (first & 0xFF70) == 0xF850 && second >> 12 == 15;
  if (loads_pc) return {4, bits(first, 0, 4) == 13 ? Flow::leave : Flow::indirect};
  return {4};
}

Instruction decode_compressed(std::uint32_t op, std::uint32_t pc) {
  const std::uint32_t kind = op & 0xE003;
  if (kind == 0x2001 || kind == 0xA001) {  // C.JAL, C.J
    const std::uint32_t offset = bits(op, 12) << 11 | bits(op, 11) << 4 | bits(op, 9, 2) << 8 |
                                 bits(op, 8) << 10 | bits(op, 7) << 6 | bits(op, 6) << 7 |
                                 bits(op, 3, 3) << 1 | bits(op, 2) << 5;
    return {2, kind == 0x2001 ? Flow::call : Flow::jump, pc + sign_extended(offset, 12)};
  }
  if (kind == 0xC001 || kind == 0xE001) {  // C.BEQZ, C.BNEZ
    const std::uint32_t offset = bits(op, 12) << 8 | bits(op, 10, 2) << 3 | bits(op, 5, 2) << 6 |
                                 bits(op, 3, 2) << 1 | bits(op, 2) << 5;
    return {2, Flow::branch, pc + sign_extended(offset, 9)};
  }
  if (op == 0 || op == 0x8082) return {2, Flow::leave};  // C.UNIMP, RET
  if ((op & 0xE07F) == 0x8002 && bits(op, 7, 5) != 0)
    return {2, bits(op, 12) != 0 ? Flow::call : Flow::indirect};
  return {};
}

Instruction decode_rv32(std::uint32_t op, std::uint32_t pc) {
  if (bits(op, 0, 2) != 3) return decode_compressed(bits(op, 0, 16), pc);
  const std::uint32_t opcode = bits(op, 0, 7);
  const bool links = bits(op, 7, 5) != 0;
  if (opcode == 0x63) {
    const std::uint32_t offset =
        bits(op, 31) << 12 | bits(op, 7) << 11 | bits(op, 25, 6) << 5 | bits(op, 8, 4) << 1;
    return {4, Flow::branch, pc + sign_extended(offset, 13)};
  }
  if (opcode == 0x6F) {  // JAL
    const std::uint32_t offset =
        bits(op, 31) << 20 | bits(op, 12, 8) << 12 | bits(op, 20) << 11 | bits(op, 21, 10) << 1;
    return {4, links ? Flow::call : Flow::jump, pc + sign_extended(offset, 21)};
  }
  if (op == 0x00008067 || op == 0x30200073 || op == 0xC0001073) return {4, Flow::leave};  // RET, MRET, UNIMP
  if (opcode == 0x67) return {4, links ? Flow::call : Flow::indirect};                    // JALR
  return {4};
}

}  // namespace

Instruction decode_instruction(Isa isa, ByteView code, std::uint32_t address) {
  const auto word = little_endian<std::uint32_t>(code, 0);
  return isa == Isa::thumb ? decode_thumb(word, address) : decode_rv32(word, address);
}

}  // namespace feeler
