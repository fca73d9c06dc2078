// The interpreter's floating point, which is concrete, and LLVM's integer intrinsics.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdio>

#include "analysis/interpreter/interpreter.hpp"

namespace feeler::analysis {
namespace {

double to_real(std::uint64_t bits, unsigned width) {
  return width == 32 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
}

template <class Number>
std::uint64_t to_bits(Number number, unsigned width) {
  return width == 32 ? std::bit_cast<std::uint32_t>(static_cast<float>(number))
                     : std::bit_cast<std::uint64_t>(static_cast<double>(number));
}

/// The bit of llvm.is.fpclass's mask for this number.
unsigned class_of(double x, unsigned width) {
  const int kind = width == 32 ? std::fpclassify(static_cast<float>(x)) : std::fpclassify(x);
  if (kind == FP_NAN) return 1;
  const unsigned rank = kind == FP_ZERO ? 0 : kind == FP_SUBNORMAL ? 1 : kind == FP_NORMAL ? 2 : 3;
  return std::signbit(x) ? 5 - rank : 6 + rank;
}

}  // namespace

Interpreter::Value Interpreter::floating(const Instruction& code, Value a, Value b) {
  note_concrete(Concretion::Kind::floating, a.expr != 0 ? a : b);
  const double x = to_real(a.bits, code.from);
  const double y = to_real(b.bits, code.from);
  switch (code.op) {
    case Op::fadd:
      return {to_bits(x + y, code.width)};
    case Op::fsub:
      return {to_bits(x - y, code.width)};
    case Op::fmul:
      return {to_bits(x * y, code.width)};
    case Op::fdiv:
      return {to_bits(x / y, code.width)};
    case Op::frem:
      return {to_bits(std::fmod(x, y), code.width)};
    case Op::fcompare:
      if (record_ == Record::comparisons && std::isfinite(x - y)) note_comparison(x - y, x - y);
      return {(code.number & (x == y ? 1 : x > y ? 2 : x < y ? 4 : 8)) != 0 ? 1U : 0U};
    case Op::fresize:
      return {to_bits(x, code.width)};
    case Op::from_signed:
      return {to_bits(signed_value(a.bits, code.from), code.width)};
    case Op::from_unsigned:
      return {to_bits(a.bits, code.width)};
    default:
      // C leaves a number that does not fit undefined.
      if (x >= 0 && x < 0x1p64) return {static_cast<std::uint64_t>(x) & mask_of(code.width)};
      return {x < 0 && x >= -0x1p63
                  ? static_cast<std::uint64_t>(static_cast<std::int64_t>(x)) & mask_of(code.width)
                  : 0};
  }
}

Interpreter::Value Interpreter::floating_builtin(const Call& call, const Function& function) {
  const auto real = [&](std::size_t i) {
    return i < call.arguments.size() ? to_real(arguments_[i].bits, call.arguments[i].type.width) : 0;
  };
  const unsigned width = call.results.empty() ? 64 : call.results[0].width;
  for (const Value argument : arguments_) note_concrete(Concretion::Kind::floating, argument);
  if (function.builtin == Builtin::parse_double) {
    const Offset at = arguments_[1].bits == 0 ? 0 : locate(arguments_[0], arguments_[1].bits, false);
    if (at != 0 && memory_.depends_on_input(at, arguments_[1].bits))
      note_concrete(Concretion::Kind::floating);
    const Bytes text(view_of(memory_.bytes(at), at == 0 ? 0 : arguments_[1].bits));
    return {to_bits(std::strtod(text.c_str(), nullptr), width)};
  }
  if (function.builtin == Builtin::format_double) {
    const std::string format = (arguments_[4].bits != 0 ? "%#.*" : "%.*") + one_byte(arguments_[2].bits);
    const std::size_t room = arguments_[1].bits;
    const auto precision = static_cast<int>(
        std::min<std::int64_t>(signed_value(arguments_[3].bits, call.arguments[3].type.width), 80));
    auto* to = reinterpret_cast<char*>(memory_.overwrite(locate(arguments_[0], room, true), room));
    return {std::min<std::uint64_t>(std::snprintf(to, room, format.c_str(), precision, real(5)), room - 1)};
  }
  if (const MathFunction math = math_named(function.name))
    return {to_bits(math(real(0), real(1), real(2)), width)};
  if (!function.name.starts_with("llvm.is.fpclass")) give_up("the intrinsic " + function.name);
  return {arguments_[1].bits >> class_of(real(0), call.arguments[0].type.width) & 1};
}

Interpreter::Value Interpreter::bit_intrinsic(std::string_view stem, unsigned width) {
  const Value x = arguments_[0];
  const auto field = [&](unsigned at, unsigned bits) {
    return apply(Op::bit_and, width, apply(Op::lshr, width, x, {at}), {mask_of(bits)});
  };
  const unsigned step = stem == "bswap" ? 8 : 1;
  Value result{stem == "ctlz" || stem == "cttz" ? width : 0};
  for (unsigned at = 0; at < width; at += step) {
    const unsigned mirror = width - step - at;
    if (stem == "ctpop") {
      result = apply(Op::add, width, result, field(at, 1));
    } else if (stem == "ctlz" || stem == "cttz") {
      result = choose(fit(field(stem == "ctlz" ? at : mirror, 1), 1), width, {mirror}, result);
    } else {
      result = apply(Op::bit_or, width, result, apply(Op::shl, width, field(at, step), {mirror}));
    }
  }
  return result;
}

void Interpreter::integer_intrinsic(const Instruction& code, std::string_view name) {
  const std::string_view stem = stem_of(name);
  const unsigned width = program_.calls[code.number].results.at(0).width;
  const Value x = arguments_[0];
  const Value y = arguments_[1];
  const auto op = [&](Op which, Value a, Value b) { return apply(which, width, a, b); };
  const bool is_signed = stem[0] == 's';
  const Op less = is_signed ? Op::slt : Op::ult;
  Value& result = registers_[code.out];

  if (stem.ends_with("min") || stem.ends_with("max")) {
    result = choose(stem.ends_with("min") ? op(less, x, y) : op(less, y, x), width, x, y);
  } else if (stem == "ptrmask") {
    result = op(Op::bit_and, x, y);
    result.origin = x.origin;
  } else if (stem == "abs") {
    result = choose(op(Op::slt, x, {}), width, op(Op::sub, {}, x), x);
  } else if (stem.starts_with("fsh")) {
    const Value count = op(Op::urem, arguments_[2], {width});
    const Value rest = op(Op::sub, {width}, count);
    result = op(Op::bit_or, op(Op::shl, x, stem == "fshl" ? count : rest),
                op(Op::lshr, y, stem == "fshl" ? rest : count));
  } else if (stem[0] == 'b' || stem[0] == 'c') {
    result = bit_intrinsic(stem, width);
  } else if (name.find(".with.overflow") == name.npos) {
    give_up("the intrinsic " + std::string(name));
  } else if (stem.ends_with("mul")) {
    result = op(Op::mul, x, y);
    // Dividing back by -1 hides the one product that overflows to itself.
    const Value hidden = apply(Op::bit_and, 1, op(Op::eq, x, {mask_of(width)}),
                               op(Op::eq, y, {std::uint64_t{1} << (width - 1)}));
    const Value differs = apply(Op::bit_or, 1, op(Op::ne, op(is_signed ? Op::sdiv : Op::udiv, result, x), y),
                                is_signed ? hidden : Value{});
    registers_[code.out + 1] = apply(Op::bit_and, 1, op(Op::ne, x, {}), differs);
  } else {
    const bool adds = stem.ends_with("add");
    result = op(adds ? Op::add : Op::sub, x, y);
    const Value moved_back = adds ? op(less, result, x) : op(less, x, result);
    registers_[code.out + 1] = apply(Op::bit_xor, 1, moved_back, is_signed ? op(Op::slt, y, {}) : Value{});
  }
}

}  // namespace feeler::analysis
