// The operations of programs and of formulas, and what the integer ones compute.
#pragma once

#include <cstdint>

namespace feeler::analysis {

enum class Op : std::uint8_t {
  // Two integers of one width. Comparisons give one bit.
  add,
  sub,
  mul,
  udiv,
  sdiv,
  urem,
  srem,
  shl,
  lshr,
  ashr,
  bit_and,
  bit_or,
  bit_xor,
  eq,
  ne,
  ult,
  ule,
  slt,
  sle,
  zext,
  sext,
  trunc,
  select,
  // Only in formulas.
  constant,
  variable,
  table,
  // Only in programs; Instruction says what their fields mean.
  move,
  advance,
  index,
  load,
  store,
  allocate,
  next_argument,
  fadd,
  fsub,
  fmul,
  fdiv,
  frem,
  fcompare,
  fresize,
  from_signed,
  from_unsigned,
  to_signed,
  to_unsigned,
  call,
  assembly,
  unsupported,
  jump,
  branch,
  multiway,
  leave,
  unreachable,
};

constexpr bool is_binary(Op op) { return op <= Op::sle; }
constexpr bool is_comparison(Op op) { return op >= Op::eq && op <= Op::sle; }
constexpr bool is_division(Op op) { return op >= Op::udiv && op <= Op::srem; }
constexpr bool is_cast(Op op) { return op >= Op::zext && op <= Op::trunc; }
constexpr bool is_floating(Op op) { return op >= Op::fadd && op <= Op::to_unsigned; }

/// Widths are from 1 to 64 bits, and the bits of a value above its width are zero.
constexpr std::uint64_t mask_of(unsigned width) { return ~std::uint64_t{0} >> (64 - width); }

constexpr std::int64_t signed_value(std::uint64_t bits, unsigned width) {
  return static_cast<std::int64_t>(bits << (64 - width)) >> (64 - width);
}

/// Division by zero and over-long shifts give what SMT-LIB says, so that this and the solver agree.
[[gnu::always_inline]] constexpr std::uint64_t compute(Op op, unsigned width, std::uint64_t a,
                                                       std::uint64_t b) {
  const std::uint64_t mask = mask_of(width);
  const std::int64_t x = signed_value(a, width);
  const std::int64_t y = signed_value(b, width);
  switch (op) {
    case Op::add:
      return (a + b) & mask;
    case Op::sub:
      return (a - b) & mask;
    case Op::mul:
      return (a * b) & mask;
    case Op::udiv:
      return b == 0 ? mask : a / b;
    case Op::urem:
      return b == 0 ? a : a % b;
    case Op::sdiv:
      if (y == 0) return x < 0 ? 1 : mask;
      return (y == -1 ? 0 - a : static_cast<std::uint64_t>(x / y)) & mask;
    case Op::srem:
      if (y == 0) return a;
      return y == -1 ? 0 : static_cast<std::uint64_t>(x % y) & mask;
    case Op::shl:
      return b >= width ? 0 : (a << b) & mask;
    case Op::lshr:
      return b >= width ? 0 : a >> b;
    case Op::ashr:
      return static_cast<std::uint64_t>(x >> (b >= width ? width - 1 : b)) & mask;
    case Op::bit_and:
      return a & b;
    case Op::bit_or:
      return a | b;
    case Op::bit_xor:
      return a ^ b;
    case Op::eq:
      return a == b;
    case Op::ne:
      return a != b;
    case Op::ult:
      return a < b;
    case Op::ule:
      return a <= b;
    case Op::slt:
      return x < y;
    default:
      return x <= y;
  }
}

constexpr std::uint64_t convert(Op cast, unsigned from, unsigned to, std::uint64_t bits) {
  return (cast == Op::sext ? static_cast<std::uint64_t>(signed_value(bits, from)) : bits) & mask_of(to);
}

}  // namespace feeler::analysis
