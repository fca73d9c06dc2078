// Runs a Program on an input. Each value is computed concretely, and also as a formula over the
// input if it depends on it and the run records decisions.
#pragma once

#include <cstring>

#include "analysis/interpreter/environment.hpp"
#include "analysis/interpreter/memory.hpp"
#include "analysis/interpreter/run.hpp"

namespace feeler::analysis {

class Interpreter {
 public:
  /// Runs the program's set-up functions. Every run starts from the state that they leave.
  Interpreter(const Program& program, Formulas& formulas);

  Run run(ByteView input, Record record = Record::edges);

  void set_flags_raised(bool raised) { environment_.set_flags_raised(raised); }
  /// Call it when the formulas are thrown away.
  void forget_formulas() { look_ups_.clear(); }

  /// The comparison or switch at this place has shown every outcome, and is no longer recorded.
  void settle(CodeId at) { is_settled_[at] = true; }
  bool is_settled(CodeId at) const { return is_settled_[at]; }

  /// Those of all runs so far.
  std::vector<Assumption> assumptions() const { return environment_.assumptions(); }

 private:
  struct Value {
    std::uint64_t bits = 0;
    Expr expr = 0;
    /// For a pointer, the start of its object, or zero if that is unknown. For a byte that was read
    /// from memory, `read_from` plus its place.
    Offset origin = 0;
  };
  static constexpr Offset read_from = 1U << 31;

  struct Frame {
    FunctionId function;
    CodeId call;  ///< where it returns to; no_id for the first frame
    Value* registers;
    Offset stack_top;
    std::uint32_t context;
    std::uint64_t serial;
    Offset variadic = 0;  ///< the arguments after the named ones
  };

  struct JumpBuffer {
    std::size_t depth;
    std::uint64_t serial;
    CodeId call;
  };

  /// The places in an object that an address can name.
  struct Table {
    Offset first = 0, stride;
    std::size_t count = 0;
    Expr index = 0;
  };

  /// Thrown to end a run, once its ending is set.
  struct Stop {};

  // interpreter.cpp
  void start(FunctionId function, std::vector<Value> arguments, Record record);
  std::vector<Value> entry_arguments(ByteView input, Record record);
  template <bool is_recording>
  void execute();
  [[gnu::always_inline]] CodeId follow(EdgeId id) {
    if (is_taken_[id] == 0) note_taken(id);
    if (++run_.steps > step_limit_) stop(Run::Ending::too_long);
    const Edge& edge = program_.edges[id];
    if (edge.move_count == 1) {
      const Move move = program_.moves[edge.first_move];
      registers_[move.to] = value(move.from);
    } else if (edge.move_count != 0) {
      move_at_once(program_.moves_of(edge));
    }
    return edge.start;
  }
  void move_at_once(std::span<const Move> moves);
  void note_taken(EdgeId id);
  EdgeId choose_edge(const Instruction& code, Value subject);
  Expr formula_for(const Instruction& code, Value a, Value b);
  void check_division(Value divisor);
  void decide(Decision::Kind kind, Expr subject, std::uint64_t value, EdgeId edge = no_id);
  void note_concrete(Concretion::Kind kind) { note_concretion(kind, {}); }
  /// Only if `dropped` has a formula.
  void note_concrete(Concretion::Kind kind, Value dropped) {
    if (dropped.expr != 0) note_concretion(kind, dropped);
  }
  void note_concretion(Concretion::Kind kind, Value dropped);
  void note_use_of_order(Expr expr);
  void note_integers(unsigned width, std::uint64_t a, std::uint64_t b);
  void note_comparison(long double as_signed, long double as_unsigned);
  void record(Event::Kind kind, std::uint32_t id);
  [[noreturn]] void stop(Run::Ending ending);
  [[noreturn]] void fail(std::string what);
  [[noreturn]] void give_up(const std::string& what);
  void assume(Assumption::Kind kind, std::uint64_t key, std::string_view what);
  CodeId users_place() const;

  /// With no branch, since the CPU could not predict it.
  const Value& value(Slot slot) const { return (slot >= 0 ? registers_ : constants_end_)[slot]; }
  Expr formula_of(Value value, unsigned width) {
    return value.expr != 0 ? value.expr : formulas_.constant(width, value.bits);
  }
  bool builds_formulas() const { return record_ >= Record::decisions; }
  static unsigned bytes_in(unsigned width) { return (width + 7) / 8; }
  Expr worth_keeping(Expr expr);
  Value fit(Value value, unsigned width);
  Value apply(Op op, unsigned width, Value a, Value b);
  Value choose(Value condition, unsigned width, Value yes, Value no);
  Value byte_after(Value pointer, Offset count) {
    return {pointer.bits + count, formulas_.with_constant(Op::add, pointer.expr, count), pointer.origin};
  }
  Value pointer_to(Offset start) const { return {start != 0 ? memory_.address_of(start) : 0, 0, start}; }

  /// Whether the bytes lie in the object that the pointer is known to point into.
  bool is_inside(const Value& pointer, std::uint64_t size, bool writing) const {
    if (pointer.origin >= read_from) return false;
    const Object& object = memory_.object(pointer.origin);
    const std::uint64_t room = writing ? object.writable : object.size;
    return size <= room && pointer.bits - memory_.address_of(pointer.origin) <= room - size;
  }
  std::uint64_t read_bits(Offset at, unsigned width) const {
    std::uint64_t bits = 0;
    std::memcpy(&bits, memory_.bytes(at), sizeof bits);
    if (program_.target.big_endian) bits = program_.target.decode(memory_.bytes(at), bytes_in(width));
    return bits & mask_of(width);
  }
  /// The same as load(), in a run that builds no formulas.
  Value load_plainly(const Instruction& code, const Value& pointer) {
    if (code.is_volatile || !is_inside(pointer, bytes_in(code.width), false)) return load(code, pointer);
    if (pointer.origin == input_) environment_.note_progress();
    const std::uint64_t bits = read_bits(memory_.offset_of(pointer.bits), code.width);
    return {bits, 0, code.is_pointer ? memory_.find(bits) : 0};
  }

  // access.cpp
  Offset locate(Value pointer, std::uint64_t size, bool writing);
  Offset locate_slowly(Value pointer, std::uint64_t size, bool writing);
  Offset object_of(Value pointer) const;
  void check_bounds(Value pointer, Value size);
  Value load(const Instruction& code, Value pointer);
  Value read(Offset at, unsigned width);
  void write(Offset at, unsigned width, Value value);
  void store(Value pointer, unsigned width, Value value);
  Value load_pointer(Value pointer);
  void note_keyword(Value from_input, Offset text, std::size_t limit);

  // tables.cpp
  bool is_hash_table(Value pointer);
  Table table_at(Value pointer, unsigned size);
  Expr look_up(Value pointer, unsigned width);
  Value read_through(Value pointer, Offset at, unsigned width);
  void spread_store(Value pointer, unsigned width, Value value);

  // calls.cpp
  void call(const Instruction& code);
  void enter(FunctionId id, std::span<const Operand> operands, CodeId call);
  Offset pack_variadic(std::span<const Operand> operands, std::span<const Value> values);
  Offset push(std::uint64_t size);
  bool leave(const Instruction& code);
  void give_defaults(const Instruction& code);
  void start_variadic(Value list);
  Value next_argument(const Instruction& code);
  void long_jump(Value buffer, Value result);

  // builtins.cpp
  void call_builtin(const Instruction& code, const Function& function);
  Value builtin_result(const Call& call, const Function& function);
  Value reallocate(Value block, std::uint64_t size);
  Offset heap_block(Value block);
  void move_bytes(Value to, Value from, Value size);
  void set_bytes(Value to, Value byte, Value size);
  Value compare_bytes(Builtin how, unsigned width);

  // arithmetic.cpp
  Value floating(const Instruction& code, Value a, Value b);
  Value floating_builtin(const Call& call, const Function& function);
  void integer_intrinsic(const Instruction& code, std::string_view name);
  Value bit_intrinsic(std::string_view stem, unsigned width);

  const Program& program_;
  Formulas& formulas_;
  Memory memory_;
  Environment environment_;
  std::vector<Value> constants_;  ///< in reverse, so that a slot counts back from their end
  Value* constants_end_ = nullptr;
  std::vector<Value> register_file_;

  Run run_;
  Record record_ = Record::edges;
  std::uint64_t step_limit_ = 0;
  CodeId at_ = 0;
  Value* registers_ = nullptr;
  std::vector<Frame> frames_;
  std::vector<Value> arguments_;  ///< of the call that is being made
  std::uint64_t calls_ = 0;
  std::unordered_map<Address, JumpBuffer> jump_buffers_;
  Offset input_ = 0;
  Value input_size_;
  std::vector<std::uint8_t> is_taken_;  ///< for each edge
  std::vector<bool> is_settled_;        ///< for each instruction
  std::vector<Value> moved_;
  std::size_t entries_read_ = 0, entries_written_ = 0;  ///< of tables, in this run
  std::size_t formulas_left_ = 0;                       ///< that this run's instructions may still build
  std::optional<Concretion> concretion_in_setup_;
  /// Look-ups in constant tables, by address and width, while `formulas_` lasts.
  std::unordered_map<std::uint64_t, Expr> look_ups_;
};

}  // namespace feeler::analysis
