// Notices a target whose verdicts depend on earlier messages, and that is not set to be stateful.
#pragma once

#include "host/check/flaw.hpp"
#include "host/check/survey.hpp"

namespace feeler {

/// Goes by the inputs that `survey` has found to be blocked.
std::optional<Flaw> find_undeclared_state(const Examinee& device, Survey& survey);

}  // namespace feeler
