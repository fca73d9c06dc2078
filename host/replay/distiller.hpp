// Chooses few entries that, together, show every behaviour that a whole corpus showed.
#pragma once

#include <span>
#include <unordered_map>

#include "base/files.hpp"
#include "host/replay/replayed.hpp"

namespace feeler {

/// The outcome, with the fault, or else the device's detail code, or else its reply. Nothing for an
/// input that was not run.
std::optional<Behaviour> behaviour_of(const Replayed& replayed);

class Distiller {
 public:
  /// Throws UsageError if the corpus has too many behaviours to hold.
  void add(Sequence inputs, std::vector<Behaviour> behaviours);

  std::size_t behaviours() const { return champions_.size(); }

  /// In the corpus's order. None can be left out without losing a behaviour. The least cover is
  /// NP-hard to find, so this is the greedy one.
  std::vector<Sequence> choose() const;

 private:
  struct Candidate {
    Sequence inputs;
    std::vector<Behaviour> behaviours;
    std::size_t bytes = 0;
    std::uint64_t order = 0;
    std::size_t titles = 0;  ///< behaviours of which it is the champion

    std::size_t footprint() const;
  };

  /// Only champions are held: for each behaviour, the entry with the most behaviours, and then the
  /// fewest bytes.
  std::unordered_map<Behaviour, std::uint64_t> champions_;
  std::unordered_map<std::uint64_t, Candidate> candidates_;  ///< by order
  std::uint64_t added_ = 0;
  std::size_t held_bytes_ = 0;
};

/// Throws UsageError unless the folder is new or empty.
void prepare_distilled_folder(const Path& folder);
/// Writes a raw file for each input, and a .seq folder for each sequence.
void write_distilled(const Path& folder, std::span<const Sequence> entries);

}  // namespace feeler
