#include "host/triage/second_opinion.hpp"

#include <algorithm>
#include <cmath>

#include "host/triage/signature.hpp"
#include "host/triage/trials.hpp"

namespace feeler {
namespace {

/// Enough that a fault as frequent as on the first board is missed less than once in a hundred.
unsigned attempts_for(const Finding& finding) {
  const double chance = std::clamp(finding.reproduced / (finding.attempts + 1.0), 0.08, 0.75);
  return static_cast<unsigned>(std::ceil(std::log(0.01) / std::log(1 - chance)));
}

bool can_run(const Device& device, const Input& input) {
  return input.size() >= device.info().min_input && input.size() <= device.info().max_input &&
         device.gate().allows(input, true);
}

}  // namespace

std::optional<bool> second_opinion(Device& device, const Finding& finding) {
  if (!std::ranges::all_of(finding.reproducer.messages(),
                           [&](const Input& input) { return can_run(device, input); }))
    return std::nullopt;

  Trials trials(device);
  const Duration settle = device.config().settle;
  const Steps steps = steps_of(finding);
  for (unsigned left = attempts_for(finding); left > 0; --left) {
    const auto failure = trials.run_fresh(steps, settle);
    if (!failure) continue;
    const Fault& seen = failure->incident.fault;
    if (failure->incident.link_only && seen.cause != Fault::Cause::silence) continue;
    if (!seen.self_reported() && trials.run_fresh({}, settle)) return std::nullopt;
    // A smashed stack need not end in the same way twice, so any fault that a board reports will do.
    if (seen.self_reported() ||
        resembles(finding.fault, finding.reproducer.inputs, seen, finding.reproducer.inputs))
      return true;
    // A board with no fault record shows a crash as a plain reboot.
    if (seen.outcome() == finding.fault.outcome()) return true;
  }
  return false;
}

}  // namespace feeler
