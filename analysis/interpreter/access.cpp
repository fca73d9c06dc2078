// The interpreter's loads and stores.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "analysis/interpreter/interpreter.hpp"
#include "analysis/solver/solver.hpp"

namespace feeler::analysis {
namespace {

constexpr std::size_t longest_keyword = 64;
constexpr std::size_t most_keywords = 2000;

}  // namespace

Offset Interpreter::object_of(Value pointer) const {
  const bool is_known = pointer.origin != 0 && pointer.origin < read_from;
  // After realloc(), some programs move their old pointers to the new block by adding the difference.
  return is_known && memory_.object(pointer.origin).kind != Object::Kind::freed ? pointer.origin
                                                                                : memory_.find(pointer.bits);
}

/// Where the bytes are, or zero for an address that is taken for hardware's.
Offset Interpreter::locate(Value pointer, std::uint64_t size, bool writing) {
  return is_inside(pointer, size, writing) ? memory_.offset_of(pointer.bits)
                                           : locate_slowly(pointer, size, writing);
}

Offset Interpreter::locate_slowly(Value pointer, std::uint64_t size, bool writing) {
  const char* access = writing ? "write" : "read";
  const Offset start = object_of(pointer);
  if (start == 0) {
    // An AVR has its registers at the lowest addresses.
    if (pointer.bits < (program_.target.is_small() ? 0x20 : 0x400))
      fail(fmt::format("{} through a null pointer", access));
    if (memory_.contains(pointer.bits)) fail(fmt::format("out-of-bounds {}", access));
    if (!writing) note_concrete(Concretion::Kind::hardware);
    if (!environment_.knows(Assumption::Kind::hardware, at_))
      assume(Assumption::Kind::hardware, at_, fmt::format("{:#x}", pointer.bits));
    return 0;
  }
  const Object& object = memory_.object(start);
  if (object.kind == Object::Kind::freed) fail(fmt::format("{} of freed memory", access));
  const std::uint64_t offset = pointer.bits - memory_.address_of(start);
  if (size > object.size || offset > object.size - size) {
    std::string what =
        fmt::format("out-of-bounds {} of {} at offset {} of {}", access,
                    size == 1 ? "1 byte" : fmt::format("{} bytes", size),
                    signed_value(offset, program_.target.pointer_width),
                    start == input_ ? "the input" : fmt::format("a {}-byte object", object.size));
    // The shim can put a NUL there, so the run goes on as if it had.
    if (start != input_ || writing || size != 1 || offset != object.size) fail(std::move(what));
    if (!run_.fault) run_.fault = {std::move(what), users_place()};
  } else if (writing && object.writable == 0) {
    fail("write to a constant");
  }
  return memory_.offset_of(pointer.bits);
}

/// Records what keeps this access inside its object, for the search to undo.
void Interpreter::check_bounds(Value pointer, Value size) {
  const Offset start = object_of(pointer);
  if (start == 0) return;
  const unsigned width = program_.target.pointer_width;
  const Value room = start == input_ && input_size_.bits == memory_.object(start).size
                         ? input_size_
                         : Value{memory_.object(start).size};
  const Value offset = apply(Op::sub, width, pointer, {memory_.address_of(start)});
  const Value fits = apply(Op::bit_and, 1, apply(Op::ule, width, size, room),
                           apply(Op::ule, width, offset, apply(Op::sub, width, room, size)));
  if (fits.expr != 0 && fits.bits != 0) decide(Decision::Kind::check, fits.expr, 1);
}

Interpreter::Value Interpreter::read(Offset at, unsigned width) {
  const unsigned size = bytes_in(width);
  Value result{read_bits(at, width)};
  if (!builds_formulas() || formulas_left_ == 0) return result;
  const Shadow* shadows = memory_.shadows(at);
  if (std::none_of(shadows, shadows + size, std::identity())) {
    if (size == 1) result.origin = read_from + at;
    // The NUL that ends a string would be another byte of a longer one.
    if (input_ != 0 && at == input_ + input_size_.bits) note_concrete(Concretion::Kind::length);
    return result;
  }

  const auto place_of = [&](unsigned byte) { return program_.target.big_endian ? size - 1 - byte : byte; };
  Expr whole = shadows[place_of(0)] >> 3;
  for (unsigned byte = 0; byte < size; ++byte) {
    if (shadows[place_of(byte)] != shadow_of(whole, byte)) whole = 0;
  }
  if (whole == 0) {
    whole = formulas_.constant(8 * size, 0);
    for (unsigned byte = 0; byte < size; ++byte) {
      const Shadow shadow = shadows[place_of(byte)];
      const Expr part =
          shadow == 0 ? formulas_.constant(8, memory_.bytes(at)[place_of(byte)])
                      : formulas_.resize(formulas_.with_constant(Op::lshr, shadow >> 3, 8 * (shadow & 7)), 8);
      whole = formulas_.either(whole,
                               formulas_.with_constant(Op::shl, formulas_.resize(part, 8 * size), 8 * byte));
    }
  }
  result.expr = worth_keeping(formulas_.resize(whole, width));
  return result;
}

Interpreter::Value Interpreter::load(const Instruction& code, Value pointer) {
  const unsigned size = bytes_in(code.width);
  const Offset at = locate(pointer, size, false);
  if (at == 0) return {environment_.poll(at_, mask_of(64)) & mask_of(code.width)};
  if (pointer.origin == input_) environment_.note_progress();
  if (pointer.expr != 0) check_bounds(pointer, {size});
  Value result = pointer.expr != 0 ? read_through(pointer, at, code.width) : read(at, code.width);
  if (record_ == Record::events && result.expr == 0 &&
      ((code.is_volatile && !memory_.is_stack(at)) ||
       memory_.object(object_of(pointer)).kind == Object::Kind::undefined)) {
    note_concrete(Concretion::Kind::variable);
  }
  if (code.is_pointer) {
    result.origin = memory_.find(result.bits);
  } else if (code.is_volatile && result.expr == 0 && !memory_.is_stack(at)) {
    result.bits ^= environment_.poll_variable(at_, result.bits) & mask_of(code.width);
  }
  return result;
}

void Interpreter::store(Value pointer, unsigned width, Value value) {
  const unsigned size = bytes_in(width);
  const Offset at = locate(pointer, size, true);
  if (at == 0) return;
  if (pointer.expr != 0) {
    check_bounds(pointer, {size});
    spread_store(pointer, width, value);
  }
  if (!memory_.is_stack(at)) environment_.note_progress();
  write(at, width, value);
}

void Interpreter::write(Offset at, unsigned width, Value value) {
  const unsigned size = bytes_in(width);
  std::uint8_t* bytes = memory_.overwrite(at, size);
  if (program_.target.big_endian) {
    program_.target.encode(bytes, size, value.bits);
  } else if (size == sizeof value.bits) {
    std::memcpy(bytes, &value.bits, sizeof value.bits);
  } else {
    for (unsigned byte = 0; byte < size; ++byte) bytes[byte] = value.bits >> 8 * byte;
  }
  if (value.expr == 0) return;
  const Expr expr = formulas_.resize(value.expr, 8 * size);
  Shadow* shadows = memory_.overwrite_shadows(at, size);
  for (unsigned byte = 0; byte < size; ++byte)
    shadows[program_.target.big_endian ? size - 1 - byte : byte] = shadow_of(expr, byte);
}

Interpreter::Value Interpreter::load_pointer(Value pointer) {
  return load(
      {.op = Op::load, .width = static_cast<std::uint8_t>(program_.target.pointer_width), .is_pointer = true},
      pointer);
}

/// A loop that compares the input with a string shows one byte at a time; this notes all the rest.
void Interpreter::note_keyword(Value from_input, Offset text, std::size_t limit) {
  const Node node = formulas_[from_input.expr];
  const Offset start = memory_.find(memory_.address_of(text));
  if (!node.has_one_variable() || node.lowest == length_variable || start == 0 ||
      run_.keywords.size() == most_keywords)
    return;
  const Object& object = memory_.object(start);
  if (text >= start + object.size) return;
  ByteView bytes = view_of(memory_.bytes(text),
                           std::min<std::size_t>({limit, longest_keyword, start + object.size - text}));
  if (limit == SIZE_MAX) bytes = bytes.substr(0, bytes.find('\0'));
  const bool is_text = std::ranges::all_of(bytes, [](char c) { return c >= ' ' && c <= '~'; });
  if (bytes.size() < 2 || (object.writable != 0 && !is_text)) return;
  run_.keywords.push_back({frames_.back().context, std::size_t{node.lowest} - 1, Bytes(bytes)});
}

}  // namespace feeler::analysis
