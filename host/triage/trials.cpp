#include "host/triage/trials.hpp"

#include <algorithm>

namespace feeler {
namespace {

constexpr std::size_t repetitions_in_a_batch = 32;
/// A stall or a reboot from outside may fall on a fetch, but not on this many in a row.
constexpr unsigned most_fetches = 3;
/// A hang is believed only after a longer wait than the one that raised the suspicion. The fix_up hook has
/// already returned for an input that is fetched, so silence there is most likely a stall.
constexpr unsigned patience_in_trial = 2, patience_in_fetch = 8;

}  // namespace

Steps steps_of(const Case& whole, bool raw) {
  const std::size_t batch = is_repetition(whole.inputs) ? repetitions_in_a_batch : 1;
  Steps steps;
  for (std::size_t i = 0; i < whole.inputs.size(); i += batch) {
    steps.push_back({.setup = whole.setup,
                     .prefix = whole.inputs[i],
                     .candidates = std::vector<Bytes>(std::min(batch, whole.inputs.size() - i)),
                     .raw = raw});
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

Trials::Trials(Device& device, TriageLimits limits) : device_(device), limits_(std::move(limits)) {
  device_.set_patience(patience_in_trial);
}
Trials::~Trials() { device_.set_patience(1); }

void Trials::check_stop() const {
  if (limits_.must_stop()) throw TriageStopped{};
}

TrialFailure Trials::failure_of(Interruption interruption, Time start, std::size_t sent, bool prompt,
                                std::size_t ran) {
  limits_.on_failure(interruption);
  if (interruption.lost) throw LinkError(*interruption.lost);
  const auto& place = interruption.incident.place;
  for (std::size_t i = 0; i < (place ? place->query : interruption.in_flight.size()); ++i)
    ran += interruption.in_flight[i].candidates.size();
  if (place) ran += place->candidate + 1;
  return {
      interruption.incident, std::move(interruption.log), interruption.noticed - start, sent, prompt, ran};
}

std::optional<TrialFailure> Trials::run(const Steps& steps, std::optional<Duration> settle) {
  ++count_;
  const Time start = device_.clock().now();
  std::size_t ran = 0;
  for (auto next = steps.begin(); next != steps.end() || device_.outstanding() != 0;) {
    if (device_.outstanding() == 0) check_stop();
    const bool fills = !one_at_a_time_ && !limits_.must_stop();
    while (next != steps.end() && (device_.outstanding() == 0 || (fills && device_.has_room()))) {
      device_.submit({.query = *next++});
    }
    auto received = device_.receive();
    if (auto* interruption = std::get_if<Interruption>(&received)) {
      return failure_of(std::move(*interruption), start, static_cast<std::size_t>(next - steps.begin()), true,
                        ran);
    }
    ran += std::get<Answer>(received).results.size();
  }
  auto late = settle ? device_.settle(*settle) : std::nullopt;
  if (!late) return std::nullopt;
  return failure_of(std::move(*late), start, steps.size(), false, ran);
}

std::optional<TrialFailure> Trials::run_fresh(const Steps& steps, Duration settle) {
  check_stop();
  device_.reset();
  return run_lazily(steps, settle);
}

std::optional<TrialFailure> Trials::run_lazily(const Steps& steps, Duration settle) {
  const bool fresh = device_.is_fresh();
  auto failure = run(steps, settle);
  if (fresh || !failure || !device_.is_fresh()) return failure;
  return run(steps, settle);
}

std::optional<Input> Trials::fixed(const Input& input) {
  for (unsigned attempt = 0; attempt < most_fetches; ++attempt) {
    check_stop();
    Input bytes = input;
    device_.set_patience(patience_in_fetch);
    const auto interruption = device_.fix_up(bytes);
    device_.set_patience(patience_in_trial);
    if (!interruption) return bytes;
    if (interruption->lost) throw LinkError(*interruption->lost);
  }
  return std::nullopt;
}

}  // namespace feeler
