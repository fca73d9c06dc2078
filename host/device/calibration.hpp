// Measures what an execution costs, so that the search can plan.
#pragma once

#include <functional>

#include "base/clock.hpp"
#include "host/core/device_info.hpp"

namespace feeler {

/// Completes a device's costs by timing a few sweeps of `symbols` after `prefix`, which `ask` runs.
/// A device without sweeps has stated its costs already, and nothing is run.
Costs calibrate(Clock& clock, const DeviceInfo& info, const Input& prefix, const std::vector<Bytes>& symbols,
                const std::function<Answer(Query)>& ask);

}  // namespace feeler
