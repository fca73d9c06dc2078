// The interpreter's calls and returns, variable arguments and longjmp().
#include <algorithm>

#include "analysis/interpreter/interpreter.hpp"

namespace feeler::analysis {
namespace {

constexpr std::size_t deepest_call = 4000;
/// What an undefined function's pointer points to: it may be an allocator, or give a configuration.
constexpr std::size_t default_block_size = 1024;
/// Variable arguments are followed by zeros, for a format that asks for too many.
constexpr std::size_t spare_argument_bytes = 32;

std::uint64_t align(std::uint64_t value, std::uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

}  // namespace

void Interpreter::call(const Instruction& code) {
  const Call& site = program_.calls[code.number];
  arguments_.resize(site.arguments.size());
  for (std::size_t i = 0; i < arguments_.size(); ++i) arguments_[i] = value(site.arguments[i].slot);

  std::optional<FunctionId> callee = site.callee;
  if (site.callee == no_id) {
    const Value pointer = value(code.a);
    if (pointer.expr != 0) decide(Decision::Kind::pointer, pointer.expr, pointer.bits);
    callee = program_.function_at(pointer.bits);
  }
  if (!callee) {
    // Most often a hook that start-up code, which did not run here, would have set.
    assume(Assumption::Kind::function, program_.functions.size() + at_, "a call through an unset pointer");
    give_defaults(code);
  } else if (const Function& function = program_.functions[*callee]; function.is_defined()) {
    record(Event::Kind::call, at_);
    return enter(*callee, site.arguments, at_);
  } else if (function.builtin != Builtin::none) {
    call_builtin(code, function);
  } else {
    assume(Assumption::Kind::function, *callee, function.name);
    give_defaults(code);
  }
  ++at_;
}

Offset Interpreter::push(std::uint64_t size) {
  const Offset start = memory_.push(size);
  if (start == 0) fail("stack overflow");
  return start;
}

void Interpreter::enter(FunctionId id, std::span<const Operand> operands, CodeId call) {
  const Function& function = program_.functions[id];
  Frame frame{id, call, register_file_.data(), memory_.stack_top(), 0, ++calls_};
  if (!frames_.empty()) {
    const Frame& caller = frames_.back();
    frame.registers = caller.registers + program_.functions[caller.function].register_count;
    // The C library is part of its caller.
    const bool is_inner = program_.functions[caller.function].is_model;
    frame.context = is_inner ? caller.context : call * 0x9E3779B1 + caller.call;
  }
  if (frames_.size() == deepest_call || function.register_count >= &register_file_.back() - frame.registers)
    fail("stack overflow");

  // Calls with no prototype may pass too few arguments, or the wrong widths.
  const std::size_t named = function.parameters.size();
  for (std::size_t i = 0; i < named; ++i) {
    Value argument = i < arguments_.size() ? arguments_[i] : Value{};
    if (i >= operands.size() || operands[i].type.width != function.parameters[i].width) {
      argument = fit(argument, function.parameters[i].width);
    } else if (operands[i].by_value != 0) {
      argument = pointer_to(push(operands[i].by_value));
      move_bytes(argument, arguments_[i], {operands[i].by_value});
    }
    frame.registers[i] = argument;
  }
  if (function.is_variadic) {
    const std::size_t first = std::min(named, operands.size());
    frame.variadic = pack_variadic(operands.subspan(first), std::span(arguments_).subspan(first));
  }
  frames_.push_back(frame);
  registers_ = frame.registers;
  record(Event::Kind::edge, function.entry);
  at_ = follow(function.entry);
}

/// Lays the arguments out as every calling convention does once its registers are used up.
Offset Interpreter::pack_variadic(std::span<const Operand> operands, std::span<const Value> values) {
  const unsigned word = program_.target.is_small() ? 1 : program_.target.pointer_size();
  std::vector<std::uint64_t> places;
  std::uint64_t size = 0;
  for (const Operand& operand : operands) {
    places.push_back(align(size, operand.by_value != 0 ? word : std::max(word, operand.alignment)));
    size = places.back() + (operand.by_value != 0 ? operand.by_value : (operand.type.width + 7) / 8);
  }
  const Value area = pointer_to(push(size + spare_argument_bytes));
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Value place{area.bits + places[i], 0, area.origin};
    if (operands[i].by_value != 0) {
      move_bytes(place, values[i], {operands[i].by_value});
    } else {
      store(place, operands[i].type.width, values[i]);
    }
  }
  return area.origin;
}

void Interpreter::start_variadic(Value list) {
  const Value area = pointer_to(frames_.back().variadic);
  if (program_.target.va_list == Target::VaList::x86_64) {
    // The offsets that say that no integer and no floating-point register is left.
    store(list, 64, {std::uint64_t{304} << 32 | 48});
    list.bits += 8;
  }
  store(list, program_.target.pointer_width, area);
  if (program_.target.va_list == Target::VaList::aarch64) store({list.bits + 24}, 64, {});
}

Interpreter::Value Interpreter::next_argument(const Instruction& code) {
  Value place = load_pointer(value(code.a));
  place.bits = align(place.bits, code.number);
  const unsigned word = program_.target.is_small() ? 1 : program_.target.pointer_size();
  store(value(code.a), program_.target.pointer_width, {place.bits + align((code.width + 7) / 8, word)});
  return load(code, place);
}

/// False when the first frame returns.
bool Interpreter::leave(const Instruction& code) {
  const std::vector<Operand>& results = program_.results[code.number];
  const Frame frame = frames_.back();
  frames_.pop_back();
  memory_.pop_to(frame.stack_top);
  record(Event::Kind::leave, 0);
  if (frames_.empty()) {
    if (!results.empty()) run_.result = value(results[0].slot).bits;
    return false;
  }
  const Instruction& site = program_.code[frame.call];
  const std::vector<Scalar>& wanted = program_.calls[site.number].results;
  Value* const into = frames_.back().registers + site.out;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    into[i] = i < results.size() ? value(results[i].slot) : Value{};
    if (i < results.size() && results[i].type.width != wanted[i].width)
      into[i] = fit(into[i], wanted[i].width);
  }
  registers_ = frames_.back().registers;
  at_ = frame.call;
  return true;
}

void Interpreter::give_defaults(const Instruction& code) {
  const std::vector<Scalar>& results = program_.calls[code.number].results;
  if (code.op == Op::call) {
    note_concrete(Concretion::Kind::function);
  } else if (!results.empty() || !program_.calls[code.number].arguments.empty()) {
    note_concrete(Concretion::Kind::assembly);
  }
  const std::uint64_t pattern = results.empty() ? 0 : environment_.poll(at_, results[0].is_pointer ? 0 : 1);
  for (std::size_t i = 0; i < results.size(); ++i) {
    Value& result = registers_[code.out + i] = {pattern & mask_of(results[i].width)};
    if (results[i].is_pointer) result = pointer_to(pattern == 0 ? memory_.allocate(default_block_size) : 0);
  }
}

void Interpreter::long_jump(Value buffer, Value result) {
  const auto found = jump_buffers_.find(buffer.bits);
  if (found == jump_buffers_.end() || found->second.depth > frames_.size() ||
      frames_[found->second.depth - 1].serial != found->second.serial) {
    fail("longjmp() with no live setjmp()");
  }
  for (; frames_.size() > found->second.depth; frames_.pop_back()) {
    memory_.pop_to(frames_.back().stack_top);
    record(Event::Kind::leave, 0);
  }
  registers_ = frames_.back().registers;
  at_ = found->second.call;
  const std::vector<Scalar>& results = program_.calls[program_.code[at_].number].results;
  if (!results.empty())
    registers_[program_.code[at_].out] = fit(result.bits != 0 ? result : Value{1}, results[0].width);
}

}  // namespace feeler::analysis
