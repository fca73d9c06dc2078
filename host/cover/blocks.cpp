#include "host/cover/blocks.hpp"

#include <algorithm>

#include "base/endian.hpp"
#include "host/elf/instruction.hpp"

namespace feeler {
namespace {

using Flow = Instruction::Flow;
using Listing = std::map<std::uint32_t, Instruction>;

/// What the whole file says about where code is, and how it is entered.
struct CodeMarks {
  /// From the symbols $d, $t and $x: whether data starts at this address.
  std::map<std::uint32_t, bool> is_data;
  /// Aligned words that point into code, as the entries of a jump table do.
  std::set<std::uint32_t> pointed_at;

  explicit CodeMarks(const ElfFile& elf) {
    for (const ElfSymbol& symbol : elf.symbols) {
      if (symbol.name.size() >= 2 && symbol.name[0] == '$')
        is_data[symbol.span.start] = symbol.name[1] == 'd';
    }
    for (const ElfSection& section : elf.sections) {
      for (std::size_t at = (4 - section.span.start % 4) % 4; at + 4 <= section.bytes.size(); at += 4) {
        const std::uint32_t word = little_endian<std::uint32_t>(section.bytes, at) & ~1U;
        if (elf.is_code(word)) pointed_at.insert(word);
      }
    }
  }

  /// The first address from here on that is not data.
  std::uint64_t skip_data(std::uint32_t address) const {
    auto mark = is_data.upper_bound(address);
    if (mark == is_data.begin() || !std::prev(mark)->second) return address;
    while (mark != is_data.end() && mark->second) ++mark;
    return mark != is_data.end() ? mark->first : UINT64_MAX;
  }
};

class FunctionReader {
 public:
  FunctionReader(const ElfFile& elf, const CodeMarks& marks, Span span)
      : elf_(elf), marks_(marks), span_(span) {
    unsigned conditional = 0;
    for (std::uint64_t at = span.start;
         (at = marks.skip_data(static_cast<std::uint32_t>(at))) < span.end();) {
      const auto address = static_cast<std::uint32_t>(at);
      const Instruction& decoded = listing_[address] =
          decode_instruction(elf.isa, elf.bytes_at(address, 4), address);
      if (conditional != 0) skippable_.insert(address);
      conditional = std::max(decoded.conditional_count + 1, conditional) - 1;
      at += decoded.size;
    }
  }

  /// Only code that can be reached from the entry makes a block, which leaves padding out.
  void add_blocks(BlockGraph& graph, std::size_t function) const {
    std::set<std::uint32_t> leaders{span_.start};
    for (const auto& [address, instruction] : listing_) {
      if (instruction.flow == Flow::next) continue;
      const auto targets = successors_of(address, instruction);
      leaders.insert(targets.begin(), targets.end());
    }
    for (std::vector<std::uint32_t> open{span_.start}; !open.empty();) {
      const std::uint32_t start = open.back();
      open.pop_back();
      if (!listing_.contains(start) || graph.blocks.contains(start)) continue;
      const BasicBlock& block = graph.blocks[start] = block_at(start, leaders, function);
      open.insert(open.end(), block.successors.begin(), block.successors.end());
    }
  }

 private:
  BasicBlock block_at(std::uint32_t start, const std::set<std::uint32_t>& leaders,
                      std::size_t function) const {
    auto last = listing_.find(start);
    const auto end = [&] { return last->first + last->second.size; };
    while (last->second.flow == Flow::next && listing_.contains(end()) && !leaders.contains(end())) ++last;
    const Instruction& exit = last->second;
    BasicBlock block{{start, end() - start}, function, successors_of(last->first, exit)};
    block.is_decision = block.successors.size() > 1 || exit.flow == Flow::branch;
    if (exit.target && !span_.holds(*exit.target)) block.callee = exit.target;
    return block;
  }

  std::vector<std::uint32_t> successors_of(std::uint32_t address, const Instruction& instruction) const {
    const std::uint32_t next = address + instruction.size;
    std::set<std::uint32_t> all;
    if (instruction.target && *instruction.target != span_.start) all.insert(*instruction.target);
    if (instruction.flow == Flow::indirect || is_table_call(instruction, next))
      all = table_targets(instruction, next);
    const bool goes_on =
        instruction.flow == Flow::next || instruction.flow == Flow::branch || instruction.flow == Flow::call;
    if (goes_on || skippable_.contains(address)) all.insert(next);
    std::erase_if(all, [&](std::uint32_t target) { return !listing_.contains(target); });
    return {all.begin(), all.end()};
  }

  /// GCC's switch on a Cortex-M0 calls a helper, which finds the table at its return address.
  bool is_table_call(const Instruction& instruction, std::uint32_t next) const {
    if (instruction.flow != Flow::call || !instruction.target || listing_.contains(next)) return false;
    const ElfSymbol* helper = elf_.symbol_at(*instruction.target, ElfSymbol::Kind::function);
    return helper != nullptr && helper->name.starts_with("__gnu_thumb1_case_");
  }

  std::set<std::uint32_t> table_targets(const Instruction& instruction, std::uint32_t table) const {
    std::set<std::uint32_t> targets;
    if (const unsigned size = instruction.table_entry_size; size != 0) {
      const ByteView entries = elf_.bytes_at(table, std::min(marks_.skip_data(table), span_.end()) - table);
      for (std::size_t at = 0; at + size <= entries.size(); at += size)
        targets.insert(static_cast<std::uint32_t>(
            table + 2 * decode_number(entries.substr(at, size), std::endian::little)));
    } else if (instruction.flow == Flow::indirect) {
      for (auto each = marks_.pointed_at.upper_bound(span_.start);
           each != marks_.pointed_at.end() && span_.holds(*each); ++each)
        targets.insert(*each);
    }
    // Whatever follows a jump is reached somehow. If that may be from here, through a table of a kind that is
    // not read above, then any instruction may be a target.
    if (instruction.table_entry_size != 0 || !has_orphan(targets)) return targets;
    for (const auto& [address, other] : listing_) {
      if (address != span_.start && !skippable_.contains(address) && !is_padding(address))
        targets.insert(address);
    }
    return targets;
  }

  /// Whether there is code that neither a direct branch nor these targets lead to.
  bool has_orphan(std::set<std::uint32_t> targets) const {
    targets.insert(span_.start);
    for (const auto& [address, instruction] : listing_) {
      if (instruction.target) targets.insert(*instruction.target);
      const bool ends = instruction.flow == Flow::jump || instruction.flow == Flow::indirect ||
                        instruction.flow == Flow::leave;
      if (!ends || skippable_.contains(address)) targets.insert(address + instruction.size);
    }
    return std::ranges::any_of(
        listing_, [&](const auto& each) { return !targets.contains(each.first) && !is_padding(each.first); });
  }

  bool is_padding(std::uint32_t address) const {
    const auto half = little_endian<std::uint16_t>(elf_.bytes_at(address, 2), 0);
    return elf_.isa == Isa::thumb ? half == 0xBF00 || half == 0x46C0 : half == 1;
  }

  const ElfFile& elf_;
  const CodeMarks& marks_;
  Span span_;
  Listing listing_;
  std::set<std::uint32_t> skippable_;  ///< inside an IT block
};

}  // namespace

void BlockGraph::add(const ElfFile& elf) {
  std::map<std::uint32_t, const ElfSymbol*> by_address;
  for (const ElfSymbol& symbol : elf.symbols) {
    if (symbol.kind == ElfSymbol::Kind::function && symbol.span.size != 0 && elf.is_code(symbol.span.start))
      by_address.emplace(symbol.span.start, &symbol);
  }
  const CodeMarks marks(elf);
  for (const auto& [start, symbol] : by_address) {
    FunctionReader(elf, marks, symbol->span).add_blocks(*this, functions.size());
    if (blocks.contains(start)) functions.push_back(*symbol);
  }
}

}  // namespace feeler
