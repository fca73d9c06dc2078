#include "host/cli/seed_files.hpp"

#include <fmt/core.h>

#include <map>
#include <unordered_set>

#include "host/device/guard/given_steps.hpp"

namespace feeler {
namespace {

/// A set-up is sent again whenever the search turns to it.
constexpr std::size_t longest_seed_sequence = 64;
/// Of a log, the order of this many messages is kept, each of which counts only so often.
constexpr std::size_t longest_recording = 1024, most_recorded_copies = 8;

class SeedFeeder {
 public:
  explicit SeedFeeder(Campaign& campaign) : campaign_(campaign) {}

  void add(const Entry& entry) {
    const Sequence& inputs = entry.content.inputs;
    const std::string name = entry.is_sequence() ? entry.source : recording_of(entry.source);
    if (name != name_) end_recording();
    name_ = name;
    for (const Input& input : inputs) add_once({{}, input});
    if (inputs.size() > 1 && inputs.size() <= longest_seed_sequence)
      return add_once(entry.content.ending_at(inputs.size() - 1));
    if (inputs.size() > 1) {
      campaign_.note(
          fmt::format("{} has more than {} steps, so each is a seed by itself; only a stateful target gets "
                      "them in order too",
                      printable_name(entry.source), longest_seed_sequence));
    }
    for (const Input& input : inputs) {
      if (recording_.size() < longest_recording && copies_[input]++ < most_recorded_copies)
        recording_.push_back(input);
    }
  }

  void end_recording() {
    if (recording_.size() > 1) add_once(Case::of_sequence(recording_));
    recording_.clear();
    copies_.clear();
  }

 private:
  /// A bus log holds the same few requests over and over.
  void add_once(const Case& seed) {
    if (seen_.insert(seed.hash(seed.inputs.size())).second) campaign_.add_seed(seed);
  }

  Campaign& campaign_;
  std::unordered_set<std::uint64_t> seen_;
  std::string name_;  ///< of the log that is being read
  Sequence recording_;
  std::map<Input, std::size_t> copies_;
};

}  // namespace

void add_seeds(Campaign& campaign, EntrySource& corpus) {
  SeedFeeder feeder(campaign);
  while (const auto entry = corpus.next()) feeder.add(*entry);
  feeder.end_recording();
}

}  // namespace feeler
