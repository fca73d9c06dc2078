#include "host/search/survey/plan.hpp"

#include <algorithm>

#include "host/core/flat.hpp"
#include "host/search/survey_generated.h"

namespace feeler::survey {
namespace {

using StoredSteps = std::vector<std::unique_ptr<stored_survey::StepT>>;

StoredSteps store_steps(const std::deque<Step>& steps) {
  StoredSteps stored;
  for (const Step& step : steps) {
    auto& out = *stored.emplace_back(std::make_unique<stored_survey::StepT>());
    out.kind = static_cast<std::uint8_t>(step.kind);
    out.session = step.session;
    out.head = step.head;
    out.from = step.from;
    out.to = step.to;
    out.width = step.width;
  }
  return stored;
}

std::deque<Step> load_steps(const StoredSteps& stored) {
  std::deque<Step> steps;
  for (const auto& in : stored) {
    steps.push_back({static_cast<Step::Kind>(in->kind), in->session, in->head, in->from, in->to, in->width});
  }
  return steps;
}

}  // namespace

Bytes encode(const SavedPlan& saved) {
  const Plan& plan = saved.plan;
  stored_survey::SurveyT stored;
  stored.map = encode_map(plan.map);
  stored.first = store_steps(plan.first);
  stored.later = store_steps(plan.later);
  stored.left_out = store_steps(plan.left_out);
  stored.openings = plan.openings;
  stored.group_size = plan.group_size;
  stored.grouping_tried = plan.grouping_tried;
  stored.injections = plan.injections;
  stored.general = saved.general;
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(stored_survey::Survey::Pack(builder, &stored));
  return bytes_of(builder);
}

std::optional<SavedPlan> decode_plan(ByteView bytes) {
  const auto stored = unpacked<stored_survey::Survey>(bytes);
  auto map = stored ? decode_map(stored->map) : std::nullopt;
  if (!map) return std::nullopt;
  Plan plan{
      std::move(*map),  load_steps(stored->first), load_steps(stored->later), load_steps(stored->left_out),
      stored->openings, stored->group_size,        stored->grouping_tried,    stored->injections};
  const auto is_astray = [&](const Step& step) { return step.session >= plan.map.sessions.size(); };
  for (const auto* steps : {&plan.first, &plan.later, &plan.left_out}) {
    if (std::ranges::any_of(*steps, is_astray)) return std::nullopt;
  }
  return SavedPlan{std::move(plan), stored->general};
}

}  // namespace feeler::survey
