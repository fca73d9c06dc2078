// Reads from a sweep of one byte how the parser branches on it.
#pragma once

#include "host/search/guided/search.hpp"

namespace feeler::guided {

/// The symbols of a sweep that had one verdict and took one time.
struct Way {
  Mark mark;
  bool is_slow;
  std::vector<Symbol> symbols;

  /// The cases of a switch often take equally long, so each of a few scattered symbols may lead elsewhere.
  std::span<const Symbol> worth_following() const;
};
using Fork = std::vector<Way>;

/// Takes the counts that lie above the usual one again, since an interrupt only ever adds cycles.
Job<> mend_counts(Common& common, SetupId setup, const Query& query, Readings& readings);

Fork group_alike(const CounterGauge& counter, const Readings& readings);

/// Tells the parser's states apart by how they divide the symbols.
std::uint64_t hash_of_fork(const Fork& fork);

}  // namespace feeler::guided
