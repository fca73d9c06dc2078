#include "host/cover/summary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/elf/debug_info.hpp"

namespace feeler {
namespace {

class Summariser {
 public:
  Summariser(const std::vector<ElfFile>& files, const BlockGraph& graph,
             const std::set<std::uint32_t>& reached)
      : graph_(graph), reached_(reached) {
    for (const ElfFile& file : files) {
      for (LineRow& row : read_lines(file)) rows_.emplace(row.code.start, std::move(row));
      for (const Prototype& function : read_prototypes(file)) declared_[function.address] = function.source;
    }
  }

  CoverageSummary summarise() const {
    CoverageSummary summary;
    Coverage& coverage = summary.coverage;
    for (const ElfSymbol& function : graph_.functions) {
      CodePlace place = place_of(function.span.start, function);
      if (const auto found = declared_.find(function.span.start);
          found != declared_.end() && found->second.line != 0)
        place = {place.function, "", found->second.file, found->second.line};
      coverage.functions.push_back({function.span.start, place});
    }
    for (const auto& [start, block] : graph_.blocks) {
      Reached& blocks = coverage.functions[block.function].blocks;
      blocks = {blocks.count + (reached_.contains(start) ? 1 : 0), blocks.of + 1};
      add_lines(summary, block);
      if (reached_.contains(start) && block.is_decision) add_branches(coverage, block);
    }
    std::ranges::stable_sort(coverage.branches, std::ranges::greater(), &UntakenBranch::blocks_behind);
    for (const auto& [file, lines] : summary.lines) {
      coverage.lines.of += lines.size();
      coverage.lines.count += std::ranges::count_if(lines, [](const auto& line) { return line.second; });
    }
    return summary;
  }

 private:
  /// The row whose code holds this address.
  const LineRow* row_at(std::uint32_t address) const {
    const auto after = rows_.upper_bound(address);
    return after != rows_.begin() && std::prev(after)->second.code.holds(address) ? &std::prev(after)->second
                                                                                  : nullptr;
  }

  CodePlace place_of(std::uint32_t address, const ElfSymbol& function) const {
    const LineRow* row = row_at(address);
    return {plain_name(function.name), "", row != nullptr ? row->source.file : "",
            row != nullptr ? row->source.line : 0};
  }

  void add_lines(CoverageSummary& summary, const BasicBlock& block) const {
    const auto add = [&](const LineRow& row) {
      summary.lines[row.source.file][row.source.line] |= reached_.contains(block.code.start);
    };
    if (const LineRow* first = row_at(block.code.start)) add(*first);
    for (auto row = rows_.lower_bound(block.code.start); row != rows_.end() && block.code.holds(row->first);
         ++row) {
      // A statement with no code of its own may belong to another way into this block.
      if (row->second.code.size != 0) add(row->second);
    }
  }

  void add_branches(Coverage& coverage, const BasicBlock& block) const {
    const ElfSymbol& function = graph_.functions[block.function];
    for (const std::uint32_t target : block.successors) {
      if (reached_.contains(target) ||
          std::ranges::count(coverage.branches, target, &UntakenBranch::address) != 0)
        continue;
      coverage.branches.push_back({target, place_of(block.code.start + block.code.size - 1, function),
                                   place_of(target, function), count_behind(target)});
    }
  }

  std::uint64_t count_behind(std::uint32_t start) const {
    std::set<std::uint32_t> behind;
    for (std::vector<std::uint32_t> open{start}; !open.empty();) {
      const auto block = graph_.blocks.find(open.back());
      open.pop_back();
      if (block == graph_.blocks.end() || reached_.contains(block->first) ||
          !behind.insert(block->first).second)
        continue;
      open.insert(open.end(), block->second.successors.begin(), block->second.successors.end());
      if (block->second.callee) open.push_back(*block->second.callee);
    }
    return behind.size();
  }

  const BlockGraph& graph_;
  const std::set<std::uint32_t>& reached_;
  std::multimap<std::uint32_t, LineRow> rows_;
  std::map<std::uint32_t, SourceLine> declared_;
};

/// The format has no escapes.
std::string without(std::string text, std::string_view separators) {
  std::ranges::replace_if(text, [&](char c) { return separators.find(c) != std::string_view::npos; }, '_');
  return text;
}

}  // namespace

CoverageSummary summarise_coverage(const std::vector<ElfFile>& files, const BlockGraph& graph,
                                   const std::set<std::uint32_t>& reached) {
  return Summariser(files, graph, reached).summarise();
}

std::string to_lcov(const CoverageSummary& summary) {
  std::string text;
  for (const auto& [file, lines] : summary.lines) {
    // A compiler's copies of one function count as that function.
    std::map<std::pair<unsigned, std::string>, bool> functions;
    for (const FunctionCoverage& function : summary.coverage.functions) {
      if (function.place.file == file)
        functions[{function.place.line, without(function.place.function, ",\r\n")}] |=
            function.blocks.count != 0;
    }
    const auto count_hit = [](const auto& all) {
      return std::ranges::count_if(all, [](const auto& each) { return each.second; });
    };
    text += fmt::format("TN:\nSF:{}\n", without(file, "\r\n"));
    for (const auto& [function, is_hit] : functions)
      text += fmt::format("FN:{},{}\n", function.first, function.second);
    for (const auto& [function, is_hit] : functions)
      text += fmt::format("FNDA:{:d},{}\n", is_hit, function.second);
    text += fmt::format("FNF:{}\nFNH:{}\n", functions.size(), count_hit(functions));
    for (const auto& [line, is_hit] : lines) text += fmt::format("DA:{},{:d}\n", line, is_hit);
    text += fmt::format("LF:{}\nLH:{}\nend_of_record\n", lines.size(), count_hit(lines));
  }
  return text;
}

}  // namespace feeler
