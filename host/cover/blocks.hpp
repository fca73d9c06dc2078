// The basic blocks of a firmware: runs of instructions that are entered only at their start.
#pragma once

#include <map>

#include "host/elf/elf_file.hpp"

namespace feeler {

struct BasicBlock {
  Span code;
  std::size_t function = 0;  ///< its index
  /// Blocks that may run once this one has, apart from the entries of functions.
  std::vector<std::uint32_t> successors;
  bool is_decision = false;  ///< it ends in a conditional branch or a jump table
  std::optional<std::uint32_t> callee;
};

struct BlockGraph {
  std::vector<ElfSymbol> functions;  ///< by address, with one name for each
  std::map<std::uint32_t, BasicBlock> blocks;

  /// Adds the functions of this file.
  void add(const ElfFile& elf);
};

}  // namespace feeler
