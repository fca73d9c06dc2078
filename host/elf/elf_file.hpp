// What a 32-bit firmware's ELF file says about memory: its sections and its symbols, as plain values.
#pragma once

#include <memory>
#include <set>
#include <vector>

#include "base/files.hpp"

namespace feeler {

class ElfHandle;

enum class Isa { thumb, rv32 };

struct Span {
  std::uint32_t start = 0, size = 0;

  std::uint64_t end() const { return std::uint64_t{start} + size; }
  bool holds(std::uint32_t address) const { return address - start < size; }
  bool overlaps(Span other) const {
    return size != 0 && other.size != 0 && start < other.end() && other.start < end();
  }
  /// "0x20000000 to 0x20003fff".
  std::string text() const;
};

struct ElfSection {
  std::string name;
  Span span;
  std::uint32_t load_address = 0;  ///< where its bytes lie until start-up code copies them
  bool is_writable = false, is_code = false;
  Bytes bytes;  ///< none for a section such as .bss
};

struct ElfSymbol {
  enum class Kind { function, object, other };

  std::string name;
  Span span;  ///< without the Thumb bit
  Kind kind = Kind::other;
  bool is_local = false;
  std::string file;  ///< of a local one
};

struct ElfFile {
  /// Throws UsageError, also for a CPU that is neither Arm nor 32-bit RISC-V.
  explicit ElfFile(const Path& file);

  /// As many of these bytes as one section holds.
  ByteView bytes_at(std::uint32_t address, std::size_t size) const;
  bool is_code(std::uint32_t address) const;
  /// The global symbol of this name, or else every static one that differs.
  std::vector<const ElfSymbol*> named(std::string_view name) const;
  const ElfSymbol* symbol_at(std::uint32_t address, ElfSymbol::Kind kind) const;

  Path path;
  Isa isa = Isa::thumb;
  std::uint32_t flags = 0;
  Bytes attributes;                  ///< the section in which the compiler describes the CPU
  std::vector<ElfSection> sections;  ///< those that take memory
  std::vector<ElfSymbol> symbols;    ///< those that it defines
  /// Of an object file: what it cannot be linked without, and what Thumb code in it calls.
  std::set<std::string> needed, called;
  std::shared_ptr<const ElfHandle> handle;
};

/// Demangled, or without the suffix of a compiler's copy, as in parse.constprop.0.
std::string plain_name(const std::string& symbol);

}  // namespace feeler
