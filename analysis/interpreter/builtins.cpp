// The part of the C library that the interpreter does itself.
#include <algorithm>
#include <cstring>

#include "analysis/interpreter/interpreter.hpp"

namespace feeler::analysis {
namespace {

/// A comparison's formula covers this many bytes.
constexpr std::size_t longest_comparison = 128;
/// A copy of up to this many bytes, from an address that depends on the input, is a look-up in a table.
constexpr std::size_t largest_entry = 64;

}  // namespace

void Interpreter::call_builtin(const Instruction& code, const Function& function) {
  const Call& call = program_.calls[code.number];
  // With no prototype there may be too few.
  arguments_.resize(std::max<std::size_t>(arguments_.size(), 6));
  if (function.builtin == Builtin::integer_intrinsic) return integer_intrinsic(code, function.name);
  if (function.builtin == Builtin::longjmp) return long_jump(arguments_[0], arguments_[1]);
  const Value result = builtin_result(call, function);
  for (std::size_t i = 0; i < call.results.size(); ++i)
    registers_[code.out + i] = fit(result, call.results[i].width);
}

Interpreter::Value Interpreter::builtin_result(const Call& call, const Function& function) {
  const Value a = arguments_[0];
  const Value b = arguments_[1];
  const Target& target = program_.target;
  const bool has_stdin =
      program_.entry_kind == EntryKind::main_stdin || program_.entry_kind == EntryKind::main_argument;
  switch (function.builtin) {
    case Builtin::ignore:
      return {};
    case Builtin::identity:
      return a;
    case Builtin::concrete:
      note_concrete(Concretion::Kind::formula, a);
      return {a.bits};
    case Builtin::malloc:
      note_concrete(Concretion::Kind::size, a);
      return pointer_to(memory_.allocate(a.bits));
    case Builtin::realloc:
      note_concrete(Concretion::Kind::size, b);
      return reallocate(a, b.bits);
    case Builtin::free:
      if (a.bits != 0) memory_.release(heap_block(a));
      return {};
    case Builtin::memmove:
      move_bytes(a, b, fit(arguments_[2], target.pointer_width));
      return a;
    case Builtin::memset:
      set_bytes(a, fit(b, 8), fit(arguments_[2], target.pointer_width));
      return a;
    case Builtin::setjmp:
      jump_buffers_[a.bits] = {frames_.size(), frames_.back().serial, at_};
      return {};
    case Builtin::exit:
      run_.result = a.bits;
      stop(Run::Ending::exited);
    case Builtin::abort:
      fail(function.name.starts_with("__assert") ? "failed assertion" : "abort");
    case Builtin::va_start:
      start_variadic(a);
      return {};
    case Builtin::va_copy:
      move_bytes(a, b,
                 {target.va_list == Target::VaList::x86_64    ? 24U
                  : target.va_list == Target::VaList::aarch64 ? 32U
                                                              : target.pointer_size()});
      return {};
    case Builtin::input:
      return pointer_to(has_stdin ? input_ : 0);
    case Builtin::input_size:
      return has_stdin ? input_size_ : Value{};
    case Builtin::parse_double:
    case Builtin::format_double:
    case Builtin::math:
      return floating_builtin(call, function);
    default:
      if (!compares_bytes(function.builtin)) give_up("the intrinsic " + function.name);
      return compare_bytes(function.builtin, call.results.empty() ? 32 : call.results[0].width);
  }
}

Offset Interpreter::heap_block(Value block) {
  const Offset start = memory_.find(block.bits);
  const Object::Kind kind = memory_.object(start).kind;
  if (kind == Object::Kind::freed) fail("double free");
  if (kind != Object::Kind::heap || memory_.address_of(start) != block.bits)
    fail("free() of what malloc() did not give");
  return start;
}

Interpreter::Value Interpreter::reallocate(Value block, std::uint64_t size) {
  const Offset start = memory_.allocate(size);
  if (block.bits != 0 && start != 0) {
    const Offset old = heap_block(block);
    memory_.copy(start, old, std::min<std::uint64_t>(size, memory_.object(old).size));
    memory_.release(old);
  }
  return pointer_to(start);
}

void Interpreter::move_bytes(Value to, Value from, Value size) {
  if ((to.expr | size.expr) != 0) check_bounds(to, size);
  if ((from.expr | size.expr) != 0) check_bounds(from, size);
  note_concrete(Concretion::Kind::size, size);
  note_concrete(Concretion::Kind::address, to);
  if (size.bits == 0) return;
  const Offset source = locate(from, size.bits, false);
  const Offset destination = locate(to, size.bits, true);
  if (destination == 0) return;
  run_.steps += size.bits / 64;
  if (source == 0) {
    std::memset(memory_.overwrite(destination, size.bits), 0, size.bits);
  } else if (from.expr != 0 && size.expr == 0 && size.bits <= largest_entry &&
             !memory_.depends_on_input(source, size.bits)) {
    std::vector<Value> entry;
    entry.reserve(size.bits);
    for (Offset i = 0; i < size.bits; ++i) entry.push_back(read_through(byte_after(from, i), source + i, 8));
    for (Offset i = 0; i < size.bits; ++i) write(destination + i, 8, entry[i]);
  } else {
    note_concrete(Concretion::Kind::address, from);
    memory_.copy(destination, source, size.bits);
  }
}

void Interpreter::set_bytes(Value to, Value byte, Value size) {
  if ((to.expr | size.expr) != 0) check_bounds(to, size);
  note_concrete(Concretion::Kind::size, size);
  note_concrete(Concretion::Kind::address, to);
  const Offset at = size.bits == 0 ? 0 : locate(to, size.bits, true);
  if (at == 0) return;
  run_.steps += size.bits / 64;
  std::memset(memory_.overwrite(at, size.bits), static_cast<int>(byte.bits), size.bits);
  if (byte.expr != 0)
    std::fill_n(memory_.overwrite_shadows(at, size.bits), size.bits, shadow_of(byte.expr, 0));
}

/// The result's formula says only whether the two are equal, so one solution makes all bytes match.
Interpreter::Value Interpreter::compare_bytes(Builtin how, unsigned width) {
  const std::uint64_t limit = takes_count(how) ? arguments_[2].bits : UINT64_MAX;
  const bool is_string = how != Builtin::memcmp;
  const auto place = [&](unsigned side, std::uint64_t i) {
    return Value{arguments_[side].bits + i, 0, arguments_[side].origin};
  };
  const auto byte = [&](unsigned side, std::uint64_t i) {
    const Offset at = locate(place(side, i), 1, false);
    const Value c = at == 0 ? Value{} : read(at, 8);
    if (!ignores_case(how)) return c;
    return choose(apply(Op::ult, 8, apply(Op::sub, 8, c, {'A'}), {26}), 8, apply(Op::add, 8, c, {32}), c);
  };
  const auto room = [&](unsigned side) -> std::uint64_t {
    const Offset start = object_of(arguments_[side]);
    const std::uint64_t offset = arguments_[side].bits - memory_.address_of(start);
    return start == 0 || offset > memory_.object(start).size ? 0 : memory_.object(start).size - offset;
  };

  std::uint64_t difference = 0;
  std::uint64_t matched = 0;
  for (; matched < limit; ++matched) {
    if (++run_.steps > step_limit_) stop(Run::Ending::too_long);
    const std::uint64_t x = byte(0, matched).bits;
    difference = (x - byte(1, matched).bits) & mask_of(width);
    if (difference != 0 || (is_string && x == 0)) break;
  }
  if (!builds_formulas()) return {difference};

  // A string that is taken from a table is tried in each of its values.
  for (const Value pointer : {arguments_[0], arguments_[1]}) {
    if (formulas_[pointer.expr].op == Op::table) decide(Decision::Kind::pointer, pointer.expr, pointer.bits);
    note_concrete(Concretion::Kind::address, pointer);
  }
  if (takes_count(how)) note_concrete(Concretion::Kind::size, arguments_[2]);

  Value equal{1};
  Value ended{0};
  const std::uint64_t reach = std::min({limit, room(0), room(1), std::uint64_t{longest_comparison}});
  for (std::uint64_t i = 0; i < reach; ++i) {
    const Value x = byte(0, i);
    const Value y = byte(1, i);
    if (i == matched && difference != 0 && (x.expr == 0) != (y.expr == 0)) {
      const unsigned text = x.expr == 0 ? 0 : 1;
      note_keyword(text == 0 ? y : x, memory_.offset_of(place(text, i).bits),
                   is_string ? SIZE_MAX : limit - i);
    }
    equal = apply(Op::bit_and, 1, equal, apply(Op::bit_or, 1, ended, apply(Op::eq, 8, x, y)));
    if (is_string) ended = apply(Op::bit_or, 1, ended, apply(Op::eq, 8, x.expr == 0 ? x : y, {0}));
    if (ended.expr == 0 && ended.bits != 0) break;
  }
  const bool is_whole = reach == limit || (ended.expr == 0 && ended.bits != 0);
  if (!is_whole) note_concrete(Concretion::Kind::length);
  if ((equal.bits != 0) != (difference == 0)) return {difference};
  return choose(equal, width, {0}, {difference != 0 ? difference : 1});
}

}  // namespace feeler::analysis
