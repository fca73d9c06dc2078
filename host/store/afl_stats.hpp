// fuzzer_stats, fuzzer_setup and plot_data, in the form that AFL++'s tools read.
#pragma once

#include <optional>

#include "base/files.hpp"
#include "host/store/totals.hpp"

namespace feeler {

class AflStats {
 public:
  explicit AflStats(Path folder) : folder_(std::move(folder)) {}

  /// Takes note of a moment in the campaign. Give those of earlier runs first, oldest first.
  void observe(const Totals& totals);
  /// Observes, rewrites fuzzer_stats and, for a sample, adds a row to plot_data. Throws UsageError.
  void write(const Totals& totals, bool is_sample);

 private:
  std::string stats() const;
  void add_plot_row();

  Path folder_;
  Totals latest_;
  double rate_ = 0;  ///< executions per second, since the moment before
  /// Since the campaign began.
  std::optional<Duration> last_find_, last_crash_, last_hang_;
};

}  // namespace feeler
