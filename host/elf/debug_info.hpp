// What DWARF says about a firmware: its lines, its functions' parameters, and how to find a caller.
// Without debug information each gives nothing.
#pragma once

#include <functional>

#include "host/elf/elf_file.hpp"

namespace feeler {

struct SourceLine {
  std::string file;
  unsigned line = 0;
};

struct LineRow {
  Span code;  ///< empty where a statement has no instructions of its own
  SourceLine source;
};

/// In the order of their addresses.
std::vector<LineRow> read_lines(const ElfFile& elf);

/// A C type, as far as a caller must know it.
struct CType {
  enum class Kind { none, integer, byte, byte_pointer, other_pointer, other };

  Kind kind = Kind::other;
  std::string spelling;  ///< of a type that is passed in the same way, and needs only stdint.h
  bool is_text = false;  ///< it points to plain char
};

struct Parameter {
  std::string name;
  CType type;
};

struct Prototype {
  std::uint32_t address = 0;
  SourceLine source;
  CType result;
  std::vector<Parameter> parameters;
};

std::vector<Prototype> read_prototypes(const ElfFile& elf);

/// By DWARF's numbers, which on both CPUs are the registers' own.
using FrameRegisters = std::vector<std::optional<std::uint32_t>>;
using WordReader = std::function<std::optional<std::uint32_t>(std::uint32_t address)>;

/// Turns the registers of the code at `pc` into those of its caller, with the return address in the link
/// register. False if the file does not say how.
bool unwind_frame(const ElfFile& elf, std::uint32_t pc, FrameRegisters& registers, const WordReader& read);

/// Where the stack pointer and the link register are among a CPU's registers.
constexpr unsigned sp_of(Isa isa) { return isa == Isa::thumb ? 13 : 2; }
constexpr unsigned lr_of(Isa isa) { return isa == Isa::thumb ? 14 : 1; }

}  // namespace feeler
