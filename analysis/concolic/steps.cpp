#include "analysis/concolic/steps.hpp"

#include <algorithm>

namespace feeler::analysis {

std::optional<std::uint32_t> Overlap::passed_call_at(std::uint32_t events) const {
  const auto found =
      std::ranges::upper_bound(passed, events, {}, [](const auto& call) { return call.second; });
  return found != passed.end() && found->first < events ? std::optional(found->first) : std::nullopt;
}

std::uint32_t end_of_call(const Run& run, std::uint32_t call) {
  std::uint32_t at = call + 1;
  for (unsigned depth = 1; depth > 0 && at < run.events.size(); ++at) {
    if (run.events[at].kind == Event::Kind::call) ++depth;
    if (run.events[at].kind == Event::Kind::leave) --depth;
  }
  return at;
}

Overlap overlap_of(const Program& program, const Run& run, std::span<const Step> steps) {
  const std::vector<Event>& events = run.events;
  Overlap overlap;
  std::uint32_t& at = overlap.event;
  while (overlap.steps < steps.size() && at < events.size()) {
    const Step step = steps[overlap.steps];
    const Event event = events[at];
    if (event.kind == Event::Kind::call && (step.kind != Step::Kind::enter || step.id != event.id)) {
      overlap.passed.emplace_back(at, end_of_call(run, at));
      at = overlap.passed.back().second;
      if (step.kind == Step::Kind::skip && step.id == event.id) ++overlap.steps;
      continue;
    }
    if (event.kind == Event::Kind::call) {
      overlap.is_at_choice =
          at + 1 == events.size() || events[at + 1].id != program.functions[step.callee].entry;
      if (overlap.is_at_choice) break;
      ++at;
    } else if (event.kind == Event::Kind::leave) {
      if (step.kind != Step::Kind::leave) break;
    } else if (step.kind != Step::Kind::edge || step.id != event.id) {
      overlap.is_at_choice =
          step.kind == Step::Kind::edge && program.edges[step.id].from == program.edges[event.id].from;
      break;
    }
    ++at;
    ++overlap.steps;
  }
  return overlap;
}

CodeId place_of(const Program& program, const Step& step) {
  if (step.kind == Step::Kind::leave) return no_id;
  return step.kind == Step::Kind::edge ? program.source_of(step.id) : step.id;
}

}  // namespace feeler::analysis
