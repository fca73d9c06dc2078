#include "host/check/state.hpp"

#include <algorithm>

namespace feeler {
namespace {

bool is_let_in(const Result& result) {
  return is_verdict(result.outcome) && result.outcome != Outcome::blocked;
}

/// A device may also block inputs for reasons of its own, such as being busy.
bool is_always_let_in(Survey& survey, const Input& earlier, const Input& input) {
  constexpr int rounds = 24;
  for (int round = 0; round < rounds; ++round) {
    survey.run(earlier);
    if (!is_let_in(survey.run(input))) return false;
  }
  return true;
}

}  // namespace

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
      if (!is_let_in(now) || !is_always_let_in(survey, earlier.input, once.input)) continue;
      return Flaw{
          Flaw::Kind::undeclared_state,
          {describe(once.input, once.result), "but after other messages, " + describe(once.input, now)}};
    }
  }
  return std::nullopt;
}

}  // namespace feeler
