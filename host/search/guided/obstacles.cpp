#include "host/search/guided/obstacles.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/core/counter_advice.hpp"

namespace feeler::guided {
namespace {

/// Whether the parser still waits for more at the cap, where it has taken frames almost as long, or none at
/// all.
bool cap_binds(const Search& search) {
  const Prober::Tally& tally = search.prober.tally;
  const std::size_t cap = search.options.max_len;
  const bool frames_reach_it =
      !search.model.textual() && tally.longest_complete + tuning::longest_header >= cap;
  return tally.longest_incomplete == cap && (frames_reach_it || tally.longest_complete == 0);
}

std::optional<Obstacle> counter_obstacle(const Search& search) {
  const CounterGauge& counter = search.prober.counter;
  // Only the shim sweeps, and only it can have a counter.
  if (!search.options.device.cycles)
    return search.options.device.sweeps ? std::optional(missing_counter()) : std::nullopt;
  return counter.pairs() < tuning::early_audits ? std::nullopt : useless_counter(counter);
}

}  // namespace

std::vector<Obstacle> obstacles_of(const Knowledge& knowledge) {
  const Search& search = knowledge.search;
  std::vector<Obstacle> found;
  const bool has_had_time = search.prober.tally.executions >= tuning::patience_executions ||
                            search.prober.tally.seconds >= tuning::patience_seconds;
  const bool nothing_valid = search.corpus.empty() && search.prober.tally.longest_complete == 0;
  if (has_had_time && nothing_valid) {
    found.push_back({Obstacle::no_valid_input, "no input has been valid yet",
                     "give a sample with -i, and check that the adapter returns feeler_complete() for it"});
  }
  if (has_had_time && cap_binds(search)) {
    found.push_back({Obstacle::length_cap,
                     "the parser still waits for more at the longest input that may be sent",
                     "raise --max-len, and the shim's memory, to the protocol's longest frame"});
  }
  if (nothing_valid && search.population.framings.size() == 1 &&
      knowledge.checksum_hunt.unsolved >= tuning::convincing_unsolved) {
    found.push_back(
        {Obstacle::likely_checksum,
         "frames are rejected at their end, whatever their last byte is, as by a checksum of no known kind",
         "declare it under [checksum], or set it in the shim's fix_up hook"});
  }
  if (const auto obstacle = counter_obstacle(search)) found.push_back(*obstacle);
  const auto is_full = [&](Memory memory) { return search.feedback.memory(memory).is_full(); };
  if (search.corpus.inputs.is_full() || is_full(Memory::paths) || is_full(Memory::places) ||
      is_full(Memory::executions)) {
    found.push_back(
        {Obstacle::memory_full,
         fmt::format("the search has met over {} distinct behaviours, and forgets the oldest", Seen::limit),
         "leave counters and echoed input out of the details, or split the work with --prefix"});
  }
  return found;
}

}  // namespace feeler::guided
