#include "host/replay/distiller.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <queue>

#include "base/error.hpp"
#include "base/words.hpp"
#include "host/formats/corpus/corpus.hpp"
#include "host/store/entries.hpp"

namespace feeler {
namespace {

constexpr std::size_t most_kept_bytes = 100 << 20;
/// Roughly what the containers spend on a candidate, and on a behaviour.
constexpr std::size_t candidate_overhead = 256, behaviour_overhead = 96;

}  // namespace

std::optional<Behaviour> behaviour_of(const Replayed& replayed) {
  const Result& result = replayed.result;
  if (!was_run(result.outcome)) return std::nullopt;
  const auto outcome = static_cast<std::uint64_t>(result.outcome);
  if (replayed.blame) return stable_hash(replayed.blame->signature, outcome);
  return stable_hash(
      result.detail ? "detail " + std::to_string(*result.detail) : "reply " + result.reply.value_or(""),
      outcome);
}

std::size_t Distiller::Candidate::footprint() const {
  return candidate_overhead + bytes + inputs.size() * sizeof(Input) + behaviours.size() * sizeof(Behaviour);
}

void Distiller::add(Sequence inputs, std::vector<Behaviour> behaviours) {
  std::ranges::sort(behaviours);
  behaviours.erase(std::unique(behaviours.begin(), behaviours.end()), behaviours.end());
  behaviours.shrink_to_fit();
  Candidate entry{.inputs = std::move(inputs), .behaviours = std::move(behaviours), .order = added_++};
  for (const Input& input : entry.inputs) entry.bytes += input.size();

  for (const Behaviour behaviour : entry.behaviours) {
    const auto [title, is_new] = champions_.try_emplace(behaviour, entry.order);
    if (!is_new) {
      Candidate& holder = candidates_.at(title->second);
      if (std::pair(entry.behaviours.size(), holder.bytes) <=
          std::pair(holder.behaviours.size(), entry.bytes))
        continue;
      if (--holder.titles == 0) {
        held_bytes_ -= holder.footprint();
        candidates_.erase(title->second);
      }
      title->second = entry.order;
    }
    ++entry.titles;
  }
  if (entry.titles == 0) return;
  held_bytes_ += entry.footprint();
  candidates_.emplace(entry.order, std::move(entry));
  if (held_bytes_ + champions_.size() * behaviour_overhead > most_kept_bytes) {
    throw UsageError(fmt::format("the corpus shows too many behaviours to distil ({} so far)",
                                 format_count(champions_.size())),
                     "distil it in parts, and check that the device's replies hold no counter or time");
  }
}

std::vector<Sequence> Distiller::choose() const {
  struct Offer {
    std::size_t gain;
    const Candidate* candidate;
    bool operator<(const Offer& other) const {
      return std::tuple(gain, other.candidate->bytes, other.candidate->order) <
             std::tuple(other.gain, candidate->bytes, candidate->order);
    }
  };
  std::priority_queue<Offer> offers;
  for (const auto& [order, candidate] : candidates_) offers.push({candidate.behaviours.size(), &candidate});

  std::unordered_map<Behaviour, std::size_t> shown_by;
  std::vector<const Candidate*> chosen;
  // Gains only fall, so an offer whose gain still stands is the best.
  while (!offers.empty()) {
    const auto [promised, candidate] = offers.top();
    offers.pop();
    const std::size_t gain =
        std::ranges::count_if(candidate->behaviours, [&](Behaviour b) { return !shown_by.contains(b); });
    if (gain == promised) {
      chosen.push_back(candidate);
      for (const Behaviour behaviour : candidate->behaviours) ++shown_by[behaviour];
    } else if (gain > 0) {
      offers.push({gain, candidate});
    }
  }

  // Later choices can make an earlier one needless.
  std::vector<const Candidate*> needed;
  for (const Candidate* candidate : chosen) {
    if (std::ranges::any_of(candidate->behaviours, [&](Behaviour b) { return shown_by[b] == 1; })) {
      needed.push_back(candidate);
    } else {
      for (const Behaviour behaviour : candidate->behaviours) --shown_by[behaviour];
    }
  }
  std::ranges::sort(needed, {}, &Candidate::order);
  std::vector<Sequence> entries;
  entries.reserve(needed.size());
  for (const Candidate* candidate : needed) entries.push_back(candidate->inputs);
  return entries;
}

void prepare_distilled_folder(const Path& folder) {
  make_folders(folder);
  if (!std::filesystem::is_empty(folder)) {
    throw UsageError(printable_name(folder.native()) + " is not empty", "distil into a new folder");
  }
}

void write_distilled(const Path& folder, std::span<const Sequence> entries) {
  for (std::size_t id = 0; id < entries.size(); ++id) {
    write_entry(folder / fmt::format("id:{:06}{}", id, entries[id].size() == 1 ? "" : ".seq"), entries[id],
                folder / ".staging");
  }
}

}  // namespace feeler
