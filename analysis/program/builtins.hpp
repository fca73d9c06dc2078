// Functions that the analysis knows by name. The rest of the C library is C, in analysis/libc.
#pragma once

#include <cstdint>
#include <string_view>

namespace feeler::analysis {

enum class Builtin : std::uint8_t {
  none,
  ignore,
  identity,
  concrete,
  malloc,
  realloc,
  free,
  memmove,
  memset,
  memcmp,
  strcmp,
  strncmp,
  strcasecmp,
  strncasecmp,
  setjmp,
  longjmp,
  exit,
  abort,
  va_start,
  va_copy,
  input,
  input_size,
  parse_double,
  format_double,
  math,
  integer_intrinsic,
  unknown_intrinsic,
};

/// For a function that the sources do not define.
Builtin builtin_named(std::string_view name);

constexpr bool compares_bytes(Builtin builtin) {
  return builtin >= Builtin::memcmp && builtin <= Builtin::strncasecmp;
}
constexpr bool takes_count(Builtin compare) {
  return compare != Builtin::strcmp && compare != Builtin::strcasecmp;
}
constexpr bool ignores_case(Builtin compare) {
  return compare == Builtin::strcasecmp || compare == Builtin::strncasecmp;
}

/// "bswap" for "llvm.bswap.i32"; any other name as it is.
std::string_view stem_of(std::string_view name);

using MathFunction = double (*)(double, double, double);
/// The function of <math.h> with this name, for double or float, or null.
MathFunction math_named(std::string_view name);

}  // namespace feeler::analysis
