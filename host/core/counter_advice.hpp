// What the user is told about a device's cycle counter.
#pragma once

#include <optional>

#include "host/core/counter.hpp"
#include "host/core/obstacle.hpp"

namespace feeler {

Obstacle missing_counter();
/// Nothing if the counter is useful.
std::optional<Obstacle> useless_counter(const CounterGauge& gauge);
/// Such as "exact".
std::string describe(const CounterGauge& gauge);

}  // namespace feeler
