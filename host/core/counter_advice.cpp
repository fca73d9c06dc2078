#include "host/core/counter_advice.hpp"

#include <fmt/core.h>

namespace feeler {

Obstacle missing_counter() {
  return {Obstacle::no_counter, "the shim has no cycle counter, so the search goes by verdicts alone",
          "set the shim's `cycles` hook as port.c does; for `feeler serve`, add count_blocks.c"};
}

std::optional<Obstacle> useless_counter(const CounterGauge& gauge) {
  if (gauge.is_useful()) return {};
  if (gauge.quality() == CounterQuality::noise) {
    return Obstacle{Obstacle::useless_counter,
                    fmt::format("the cycle counts of one input differ by {:.0f}%, so they are not used",
                                100 * gauge.jitter()),
                    "turn interrupts and caches off while the parser runs; on a PC, use count_blocks.c"};
  }
  return Obstacle{Obstacle::useless_counter,
                  "the cycle counts show nothing but the input's length, so they are not used",
                  "check that the counter is started, and that it ticks with the CPU's clock"};
}

std::string describe(const CounterGauge& gauge) {
  if (gauge.quality() == CounterQuality::noise) return "too noisy to use";
  if (gauge.quality() == CounterQuality::length_only) return "the same for all inputs of one length";
  if (gauge.quality() == CounterQuality::exact) return "exact";
  return gauge.jitter() == 0 ? "exact but for a few runs, as with interrupts; good enough to use"
                             : fmt::format("{:.2g}% of jitter; good enough to use", 100 * gauge.jitter());
}

}  // namespace feeler
