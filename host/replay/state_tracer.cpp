#include "host/replay/state_tracer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/core/fingerprint.hpp"

namespace feeler {
namespace {

constexpr std::size_t most_remembered = 500'000;

RunnerOptions options_for(const std::function<void(const std::string&)>& note) {
  return {.minimise = false, .avoid = true, .on_fault = [note](const FaultReport& report) {
            if (!report.is_new || !report.culprit) return;
            note(fmt::format("tracing states met a fault outside the corpus, with the hex {}: {}",
                             to_hex(report.culprit->input), report.finding.fault.describe()));
          }};
}

}  // namespace

StateTracer::StateTracer(Device& device, bool raw, const std::function<void(const std::string&)>& note)
    : runner_(device, known_, options_for(note)), sweep_{.raw = raw} {
  for (unsigned byte = 0; byte <= 0xff; ++byte) sweep_.candidates.push_back(one_byte(byte));
}

std::vector<Behaviour> StateTracer::trace(const std::vector<Replayed>& inputs) {
  std::vector<Behaviour> steps;
  for (const Replayed& one : inputs) {
    if (!is_verdict(one.result.outcome)) continue;
    if (fingerprints_.size() > most_remembered) fingerprints_.clear();
    const std::size_t good =
        one.result.outcome == Outcome::incorrect ? one.result.offset.value_or(UINT32_MAX) : SIZE_MAX;
    const std::size_t longest = std::min({one.input.size(), good, runner_.device().info().max_input - 1});
    sweep_prefixes(one.input, longest);
    std::uint64_t before = 0;
    for (std::size_t size = 0; size <= longest; ++size) {
      const std::uint64_t state = fingerprints_.at(stable_hash(ByteView(one.input).substr(0, size)));
      if (state != before) steps.push_back(stable_hash(std::to_string(state), before));
      before = state;
    }
  }
  runner_.settle();
  return steps;
}

void StateTracer::sweep_prefixes(const Input& input, std::size_t longest) {
  for (std::size_t size = 0; size <= longest; ++size) {
    sweep_.prefix = input.substr(0, size);
    if (fingerprints_.contains(stable_hash(sweep_.prefix))) continue;
    // Ids from the top down never meet those of the replay, which triage may also find in the history.
    --sweep_.id;
    while (!runner_.has_room()) receive();
    runner_.submit(sweep_);
  }
  while (runner_.outstanding() > 0) receive();
}

void StateTracer::receive() {
  const Answer answer = runner_.receive();
  std::vector<Mark> marks(answer.results.size());
  std::ranges::transform(answer.results, marks.begin(), [](const Result& r) { return mark_of(r.outcome); });
  fingerprints_[stable_hash(answer.query.prefix)] = fingerprint(FingerprintOf::all_marks, marks);
}

}  // namespace feeler
