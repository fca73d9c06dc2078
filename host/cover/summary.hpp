// From the blocks that were reached to functions, lines and branches.
#pragma once

#include "host/core/coverage.hpp"
#include "host/cover/blocks.hpp"

namespace feeler {

struct CoverageSummary {
  Coverage coverage;
  /// For each source file, whether each line that has code was reached.
  std::map<std::string, std::map<unsigned, bool>> lines;
};

CoverageSummary summarise_coverage(const std::vector<ElfFile>& files, const BlockGraph& graph,
                                   const std::set<std::uint32_t>& reached);

/// A tracefile for genhtml. Each count is 0 or 1.
std::string to_lcov(const CoverageSummary& summary);

}  // namespace feeler
