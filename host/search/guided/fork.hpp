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

std::uint32_t median_cycles(Readings readings);

/// Takes the counts that lie above the usual one again, since an interrupt only ever adds cycles.
Job<> mend_counts(Prober& prober, SetupId setup, const Query& query, Readings& readings);

Fork group_alike(const CounterGauge& counter, const Readings& readings);

}  // namespace feeler::guided
