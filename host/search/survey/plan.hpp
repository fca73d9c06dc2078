// All that a survey knows, and has still to do.
#pragma once

#include <deque>

#include "host/core/diagnostic_map.hpp"
#include "host/search/survey/step.hpp"

namespace feeler::survey {

struct Plan {
  DiagnosticMap map;
  std::deque<Step> first;        ///< sessions, services, sub-functions and their lengths
  std::deque<Step> later;        ///< identifiers and parameters, of which there are far more
  std::deque<Step> left_out;     ///< by a scan, for a campaign that starts from it
  std::vector<Bytes> openings;   ///< for which each session has had a step
  std::uint32_t group_size = 1;  ///< data identifiers that one request may hold
  bool grouping_tried = false;
  std::uint64_t injections = 0;  ///< made so far
};

struct SavedPlan {
  Plan plan;
  Bytes general;  ///< the saved state of the strategy that works beside the survey
};

Bytes encode(const SavedPlan& saved);
/// Nothing if the bytes are damaged.
std::optional<SavedPlan> decode_plan(ByteView bytes);

}  // namespace feeler::survey
