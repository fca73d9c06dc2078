// A C program as the analysis sees it: the part of the linked LLVM IR that the entry can reach, in
// flat arrays. Every register holds one scalar of up to 64 bits, and every global has its address.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/program/builtins.hpp"
#include "analysis/program/operators.hpp"
#include "base/bytes.hpp"

namespace feeler::analysis {

using Address = std::uint64_t;
/// Indexes into the arrays of a Program.
using FunctionId = std::uint32_t;
using BlockId = std::uint32_t;
using EdgeId = std::uint32_t;
using CodeId = std::uint32_t;
inline constexpr std::uint32_t no_id = UINT32_MAX;

/// A register of the function or, if negative, the complement of a constant's index.
using Slot = std::int32_t;
/// The first constant is always zero.
inline constexpr Slot zero_slot = ~0;

/// Names one field of one struct type, wherever it is. Zero for any other memory.
using Field = std::uint32_t;

struct Target {
  std::string triple;
  unsigned pointer_width = 64;  ///< bits
  bool big_endian = false;
  enum class VaList { pointer, x86_64, aarch64 } va_list = VaList::pointer;

  unsigned pointer_size() const { return pointer_width / 8; }
  bool is_small() const { return pointer_width <= 16; }
  /// Functions and data lie where microcontrollers seldom have registers.
  Address code_base() const { return is_small() ? 0xF000 : 0x7F000000; }
  Address data_base() const { return is_small() ? 0x1100 : 0x71000000; }
  /// Objects start at a multiple of this, and at least this many bytes lie between two.
  unsigned granule() const { return is_small() ? 4 : 16; }

  std::uint64_t decode(const std::uint8_t* bytes, unsigned size) const;
  void encode(std::uint8_t* bytes, unsigned size, std::uint64_t value) const;
};

/// | op                  | meaning                                                                |
/// |---------------------|------------------------------------------------------------------------|
/// | binary, floating    | out = a op b; `from` is the operands' width; fcompare: `number` is     |
/// |                     | a mask of the outcomes equal 1, greater 2, less 4, unordered 8         |
/// | cast, move, select  | out = a; out = a ? b : c                                               |
/// | advance, index      | out = a + number, naming `field`; out = a + signed b * number          |
/// | load, store         | out = *a; *a = b; `field` is set where a is a constant                 |
/// | allocate            | out = a * number bytes of stack                                        |
/// | next_argument       | out = va_arg(a)                                                        |
/// | call, assembly      | calls[number], through a; results from out on                          |
/// | unsupported         | messages[number]                                                       |
/// | jump, branch        | to the block's first edge; if a is false, to its second                |
/// | multiway            | by a to one of cases[number], or else to the block's first edge        |
/// | leave               | returns results[number]                                                |
/// A terminator has its block's first edge in b.
struct Instruction {
  Op op;
  std::uint8_t width = 0;
  std::uint8_t from = 0;
  bool is_pointer : 1 = false;  ///< of what is loaded or stored
  bool is_volatile : 1 = false;
  Slot out = 0, a = zero_slot, b = zero_slot, c = zero_slot;
  Field field = 0;
  std::uint64_t number = 0;
};

struct Constant {
  std::uint64_t bits = 0;
  std::uint32_t global = no_id;  ///< the one that it points into
};

struct Scalar {
  std::uint8_t width = 0;
  bool is_pointer = false;
};

struct Operand {
  Slot slot;
  Scalar type;
  std::uint32_t alignment = 1;  ///< bytes, among variable arguments
  std::uint32_t by_value = 0;   ///< if not zero, the callee gets a copy of this many bytes
};

struct Call {
  FunctionId callee = no_id;  ///< no_id for a call through a pointer
  std::vector<Operand> arguments;
  std::vector<Scalar> results;
};

struct Case {
  std::uint64_t value;
  EdgeId edge;
};

struct Move {
  Slot to, from;
};

struct Edge {
  BlockId from;  ///< no_id for the edge into a function
  BlockId to;
  CodeId start = 0;                              ///< of `to`
  std::uint32_t first_move = 0, move_count = 0;  ///< made all at once
};

struct Block {
  FunctionId function;
  CodeId first = 0, last = 0;
  EdgeId first_edge = 0;
  std::uint32_t edge_count = 0;
};

struct Function {
  std::string name;
  std::vector<Scalar> parameters;  ///< in the first registers
  std::uint32_t result_size = 0;   ///< if not zero, the first parameter points to room for the result
  bool is_variadic = false;
  bool is_model = false;  ///< part of our C library
  bool address_taken = false;
  Builtin builtin = Builtin::none;
  EdgeId entry = no_id;
  BlockId first_block = 0;
  std::uint32_t block_count = 0, register_count = 0;

  bool is_defined() const { return entry != no_id; }
};

struct Global {
  std::string name;
  Address address;
  std::uint32_t size;
  bool read_only, is_defined;
};

/// A pointer in a global's initial value.
struct InitialPointer {
  std::uint32_t holder;
  Field field;
  Constant target;
};

struct Place {
  std::uint32_t file = 0, line = 0;  ///< line 0: in our C library
};

/// How the entry gets its input.
enum class EntryKind { buffer_and_size, size_and_buffer, string, main_stdin, main_argument };

struct Program {
  Target target;
  FunctionId entry = 0;
  EntryKind entry_kind = EntryKind::buffer_and_size;
  std::vector<FunctionId> setup;  ///< run once, before any input

  std::vector<Function> functions;
  std::vector<Block> blocks;
  std::vector<Edge> edges;
  std::vector<Instruction> code;
  std::vector<Place> places;  ///< for each instruction
  std::vector<std::string> files;

  std::vector<Constant> constants;
  std::vector<Call> calls;
  std::vector<std::vector<Case>> cases;  ///< each sorted by value
  std::vector<std::vector<Operand>> results;
  std::vector<Move> moves;
  std::vector<std::string> messages;

  std::vector<Global> globals;
  Bytes image;  ///< the globals' initial values, from the target's data_base() on
  std::vector<InitialPointer> initial_pointers;
  Field field_count = 1;

  Address address_of(FunctionId function) const { return target.code_base() + 2 * Address{function}; }
  std::optional<FunctionId> function_at(Address address) const;
  std::span<const Move> moves_of(const Edge& edge) const {
    return {moves.data() + edge.first_move, edge.move_count};
  }
  /// The instructions of a function are those from `first` up to `second`.
  std::pair<CodeId, CodeId> code_of(const Function& function) const;
  const Function& function_of(EdgeId edge) const { return functions[blocks[edges[edge].to].function]; }
  /// The branch that an edge leaves, or the start of the function that it enters.
  CodeId source_of(EdgeId edge) const;
  /// "parser.c:120".
  std::string where(CodeId at) const;
};

}  // namespace feeler::analysis
