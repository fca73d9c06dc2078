// Looks for what would hold the search back although the verdicts are sound: a checksum, a length cap, or
// a cycle counter that says nothing.
#pragma once

#include "host/check/survey.hpp"
#include "host/core/counter.hpp"
#include "host/core/framing.hpp"
#include "host/core/obstacle.hpp"

namespace feeler {

struct FrameReport {
  std::vector<Obstacle> obstacles;
  /// An input that is complete once `declared`, or the shim's fix_up hook, has been applied to it.
  std::optional<Input> valid;
};

/// Goes on from what `survey` has explored. The device must have sweeps.
FrameReport examine_frames(const Examinee& device, Survey& survey, const std::vector<Input>& samples,
                           const std::optional<Framing>& declared);

/// Runs some of the survey's inputs twice. The device must have a counter.
CounterGauge gauge_counter(const Examinee& device, Survey& survey);

}  // namespace feeler
