#include "host/device/calibration.hpp"

#include <algorithm>

namespace feeler {
namespace {

// Below these, a measurement is mostly the host's own jitter. With them, a device on the same
// machine has the same costs in every run, so a seed repeats its search.
constexpr Costs floors{.round_trip = 400us, .per_query = 150us, .per_byte = 3us, .per_execution = 4us};

}  // namespace

Costs calibrate(Clock& clock, const DeviceInfo& info, const Input& prefix, const std::vector<Bytes>& symbols,
                const std::function<Answer(Query)>& ask) {
  Costs costs = info.costs;
  if (info.sweeps) {
    // Verdicts that differ from byte to byte may take the link longer than the device.
    const Query sweep{.prefix = prefix, .candidates = symbols, .wants = {.only_new = true, .quiet = true}};
    std::optional<Duration> best;
    const Time begin = clock.now();
    for (int round = 0; round < 4 && clock.now() - begin < 1s; ++round) {
      const Time start = clock.now();
      const Answer answer = ask(sweep);
      const Duration elapsed = clock.now() - start;
      const auto ran = std::ranges::count_if(answer.results, is_verdict, &Result::outcome);
      if (ran == 0 || std::ranges::any_of(answer.results, is_fault, &Result::outcome)) continue;
      best =
          std::min(best.value_or(Duration::max()), std::max(elapsed - costs.round_trip, elapsed / 4) / ran);
    }
    costs.per_execution = best.value_or(costs.per_byte);
  }
  return {std::max(costs.round_trip, floors.round_trip), std::max(costs.per_query, floors.per_query),
          std::max(costs.per_byte, floors.per_byte), std::max(costs.per_execution, floors.per_execution)};
}

}  // namespace feeler
