// The work on one firmware, which every board that runs it shares: a search, and the known faults.
#pragma once

#include "host/campaign/options.hpp"
#include "host/triage/known_faults.hpp"

namespace feeler {

struct FirmwareSearch {
  std::string identity;
  /// The main one has the campaign's queue/ and its valid inputs. Each other has a queue of its own.
  bool is_main = false;
  KnownFaults known;

  /// Null until a board has been calibrated.
  std::unique_ptr<Strategy> strategy;
  bool keeps_state = true;  ///< false if the device clears its parser before each input
  bool searches_sequences = false;
  bool is_starting = false;  ///< a board is being calibrated
  bool is_exhausted = false;

  std::size_t queries_out = 0;  ///< on all its boards
  Duration usual_wait{};        ///< for an answer; a running mean
  /// Queries are taken from a stalled board only once for each answer, so that some always get through.
  bool may_recall = true;

  /// Leaves out a seed whose set-up can have no effect. Its inputs come as seeds of their own too. A seed
  /// with several inputs is a recording, which only a search for sequences can use.
  void add_seed(const Case& seed) {
    if (seed.inputs.size() > 1 && !searches_sequences) return;
    if (keeps_state || seed.setup.empty()) strategy->add_seed(seed);
  }

  /// Where the campaign keeps its queue, and what ends the names of its stored values.
  std::string queue_folder() const { return "queue" + suffix(); }
  std::string suffix() const;
};

/// `the firmware "blinky 1.2"`, or `a firmware with no name`.
std::string describe_firmware(const std::string& identity);

}  // namespace feeler
