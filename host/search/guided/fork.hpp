// Reads from a sweep of one byte how the parser branches on it.
#pragma once

#include "host/search/guided/prober.hpp"
#include "host/search/guided/symbols.hpp"

namespace feeler::guided {

/// The symbols of a sweep that had one verdict and took one time.
struct Way {
  Mark mark;
  std::int64_t extra_cycles;  ///< over those of the usual symbol
  std::vector<Symbol> symbols;

  /// The cases of a switch often take equally long, so each of a few scattered symbols may lead elsewhere.
  std::span<const Symbol> worth_following() const;
  /// Whether the symbol with this index only goes on with a range, which mostly leads to one state.
  bool is_inside_range(std::size_t index) const;
};
using Fork = std::vector<Way>;

/// Of those that have a result.
std::uint32_t median_cycles(Readings readings);

/// Takes these counts again and keeps the lesser of each two, since an interrupt only ever adds cycles.
/// Gives those whose two counts did not agree.
Job<std::vector<std::size_t>> recount(Prober& prober, SetupId setup, const Query& query,
                                      const std::vector<std::size_t>& doubtful, Readings& readings);

/// Takes the counts that lie above the usual one again, if the counter jitters.
Job<> mend_counts(Prober& prober, SetupId setup, const Query& query, Readings& readings);

Fork group_alike(const CounterGauge& counter, const Readings& readings);

}  // namespace feeler::guided
