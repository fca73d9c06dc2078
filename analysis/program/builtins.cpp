#include "analysis/program/builtins.hpp"

#include <cmath>
#include <utility>

namespace feeler::analysis {
namespace {

using enum Builtin;

/// Each list of names has a space at both ends.
constexpr std::pair<Builtin, std::string_view> library[] = {
    {malloc, " malloc "},
    {realloc, " realloc "},
    {free, " free "},
    {memmove, " memcpy memmove "},
    {memset, " memset "},
    {memcmp, " memcmp bcmp "},
    {strcmp, " strcmp strcoll "},
    {strncmp, " strncmp "},
    {strcasecmp, " strcasecmp "},
    {strncasecmp, " strncasecmp "},
    {setjmp, " setjmp _setjmp sigsetjmp __sigsetjmp "},
    {longjmp, " longjmp _longjmp siglongjmp "},
    {exit, " exit _exit _Exit "},
    {abort, " abort __assert __assert_fail __assert_func "},
    {ignore, " fflush fclose close setvbuf setbuf perror atexit getenv setlocale "},
    {concrete, " feeler_model_concrete "},
    {input, " feeler_model_input "},
    {input_size, " feeler_model_input_size "},
    {parse_double, " feeler_model_parse_double "},
    {format_double, " feeler_model_format_double "},
};

constexpr std::pair<Builtin, std::string_view> intrinsics[] = {
    {memmove, " memcpy memmove "},
    {memset, " memset "},
    {abort, " trap debugtrap ubsantrap "},
    {va_start, " va_start "},
    {va_copy, " va_copy "},
    {identity, " expect threadlocal annotation ptr "},
    {ignore,
     " va_end dbg lifetime assume prefetch stacksave stackrestore donothing var experimental "
     "returnaddress frameaddress "},
    {math, " is "},
    {integer_intrinsic,
     " ptrmask bswap bitreverse ctpop ctlz cttz abs smin smax umin umax fshl fshr "
     "uadd usub umul sadd ssub smul "},
    // Instructions of one processor get defaults, as inline assembly does.
    {none, " arm aarch64 riscv x86 read_register write_register "},
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define UNARY(name) {#name, [](double x, double, double) -> double { return std::name(x); }}
#define BINARY(name) {#name, [](double x, double y, double) -> double { return std::name(x, y); }}
// NOLINTEND(bugprone-macro-parentheses)
constexpr std::pair<std::string_view, MathFunction> math_functions[] = {
    UNARY(fabs),
    UNARY(floor),
    UNARY(ceil),
    UNARY(trunc),
    UNARY(round),
    UNARY(rint),
    UNARY(nearbyint),
    UNARY(sqrt),
    UNARY(cbrt),
    UNARY(exp),
    UNARY(exp2),
    UNARY(log),
    UNARY(log2),
    UNARY(log10),
    UNARY(sin),
    UNARY(cos),
    UNARY(tan),
    UNARY(asin),
    UNARY(acos),
    UNARY(atan),
    UNARY(sinh),
    UNARY(cosh),
    UNARY(tanh),
    BINARY(pow),
    BINARY(fmod),
    BINARY(atan2),
    BINARY(hypot),
    BINARY(copysign),
    BINARY(fmin),
    BINARY(fmax),
    {"minnum", [](double x, double y, double) { return std::fmin(x, y); }},
    {"maxnum", [](double x, double y, double) { return std::fmax(x, y); }},
    {"fmuladd", [](double x, double y, double z) { return x * y + z; }},
    {"fma", [](double x, double y, double z) { return std::fma(x, y, z); }},
};
#undef UNARY
#undef BINARY

bool lists(std::string_view names, std::string_view name) {
  for (std::size_t at = names.find(name, 1); at != names.npos; at = names.find(name, at + 1)) {
    if (names[at - 1] == ' ' && names.substr(at + name.size()).starts_with(' ')) return true;
  }
  return false;
}

}  // namespace

std::string_view stem_of(std::string_view name) {
  if (!name.starts_with("llvm.")) return name;
  name.remove_prefix(5);
  return name.substr(0, name.find('.'));
}

MathFunction math_named(std::string_view name) {
  name = stem_of(name);
  for (const auto& [known, function] : math_functions) {
    if (name.starts_with(known) && (name == known || name.substr(known.size()) == "f")) return function;
  }
  return nullptr;
}

Builtin builtin_named(std::string_view name) {
  if (math_named(name) != nullptr) return math;
  if (!name.starts_with("llvm.")) {
    for (const auto& [builtin, names] : library) {
      if (lists(names, name)) return builtin;
    }
    return none;
  }
  for (const auto& [builtin, names] : intrinsics) {
    if (lists(names, stem_of(name))) return builtin;
  }
  return unknown_intrinsic;
}

}  // namespace feeler::analysis
