#include "host/check/state.hpp"

#include <algorithm>

namespace feeler {

std::optional<Flaw> find_undeclared_state(const Examinee& device, Survey& survey) {
  constexpr std::size_t most_tried = 16;
  std::vector<Observation> blocked = survey.sample(Outcome::blocked),
                           valid = survey.sample(Outcome::complete);
  if (device.info.stateful || device.info.keeps_setup || blocked.empty()) return std::nullopt;
  const std::string first = describe(blocked[0].input, blocked[0].result);
  if (device.info.reset_hook) {
    return Flaw{Flaw::Kind::undeclared_state,
                {first, "and always will be, since the reset hook runs before each message"}};
  }
  blocked.resize(std::min(blocked.size(), most_tried));
  valid.resize(std::min(valid.size(), most_tried));
  for (const Observation& earlier : valid) {
    survey.run(earlier.input);
    for (const Observation& once : blocked) {
      const Result now = survey.run(once.input);
      if (!is_verdict(now.outcome) || now.outcome == Outcome::blocked) continue;
      return Flaw{
          Flaw::Kind::undeclared_state,
          {describe(once.input, once.result), "but after other messages, " + describe(once.input, now)}};
    }
  }
  return std::nullopt;
}

}  // namespace feeler
