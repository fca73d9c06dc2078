// What `feeler init --elf` suggests: the functions that look like parsers, free RAM, and the files to start
// from.
#pragma once

#include "host/elf/debug_info.hpp"

namespace feeler {

struct ParserGuess {
  std::string name;
  std::optional<Prototype> prototype;  ///< none without debug information
  int score = 0;
};

/// The likeliest first.
std::vector<ParserGuess> guess_parsers(const ElfFile& elf);
/// Throws UsageError if there is no such function.
ParserGuess parser_named(const ElfFile& elf, const std::string& name);

struct RamGuess {
  Span ram;
  std::string reason;
};

RamGuess guess_ram(const ElfFile& elf);

/// An adapter that calls this function, or that shows how to call one.
std::string draft_adapter(const ElfFile& elf, const ParserGuess* parser);
std::string draft_board_file(const Path& elf, const RamGuess& ram, const ParserGuess* parser);

}  // namespace feeler
