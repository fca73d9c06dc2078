// A job that tries short inputs in order, where chance would take long to come upon them.
#pragma once

#include "host/search/guided/search.hpp"

namespace feeler::guided {

/// How far the enumeration has come.
struct Enumeration {
  bool has_work() const { return !is_done && (!level.empty() || sweeping == 0); }

  std::size_t frames = 0;  ///< shapes of frame that have been tried
  /// The prefixes of one length that are still to be swept, and the accepted ones that are a symbol longer.
  std::vector<Input> level, next_level;
  std::size_t depth = 0, level_size = 0, swept = 0, sweeping = 0;
  bool is_done = false;
};

/// First sweeps the type byte of short frames with a true length. Then goes breadth first through every
/// accepted prefix, for as long as their number grows slowly.
Job<> enumerate(Common& common, const Model& model, Enumeration& progress);

}  // namespace feeler::guided
