#include "host/triage/trials.hpp"

namespace feeler {
namespace {

TrialFailure failure_of(Interruption interruption, Time start, std::size_t sent, bool prompt) {
  if (interruption.lost) throw LinkError(*interruption.lost);
  return {interruption.incident, std::move(interruption.log), interruption.noticed - start, sent, prompt};
}

}  // namespace

Steps steps_of(const Case& whole) {
  Steps steps;
  for (const Input& input : whole.inputs) {
    steps.push_back({.setup = whole.setup, .prefix = input, .candidates = {Bytes()}, .raw = true});
  }
  return steps;
}

Sequence inputs_of(const Steps& steps) {
  Sequence inputs;
  for (const Query& step : steps) {
    for (std::size_t i = 0; i < step.candidates.size(); ++i) inputs.push_back(step.input(i));
  }
  return inputs;
}

// A hang is believed only after a longer wait than the one that raised the suspicion.
Trials::Trials(Device& device) : device_(device) { device_.set_patience(2); }
Trials::~Trials() { device_.set_patience(1); }

std::optional<TrialFailure> Trials::run(const Steps& steps, Duration settle) {
  ++count_;
  const Time start = device_.clock().now();
  for (auto next = steps.begin(); next != steps.end() || device_.outstanding() != 0;) {
    while (next != steps.end() && (device_.outstanding() == 0 || device_.has_room())) {
      device_.submit({.query = *next++});
    }
    auto received = device_.receive();
    if (auto* interruption = std::get_if<Interruption>(&received)) {
      return failure_of(std::move(*interruption), start, static_cast<std::size_t>(next - steps.begin()),
                        true);
    }
  }
  auto late = device_.settle(settle);
  if (!late) return std::nullopt;
  return failure_of(std::move(*late), start, steps.size(), false);
}

std::optional<TrialFailure> Trials::run_fresh(const Steps& steps, Duration settle) {
  device_.reset();
  return run_lazily(steps, settle);
}

std::optional<TrialFailure> Trials::run_lazily(const Steps& steps, Duration settle) {
  const bool fresh = device_.is_fresh();
  auto failure = run(steps, settle);
  if (fresh || !failure || !device_.is_fresh()) return failure;
  return run(steps, settle);
}

}  // namespace feeler
