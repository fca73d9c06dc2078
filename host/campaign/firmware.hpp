// The work on one firmware, which every board that runs it shares: a search, and the known faults.
#pragma once

#include "host/campaign/options.hpp"
#include "host/triage/known_faults.hpp"

namespace feeler {

struct Firmware {
  std::string identity;
  /// The main one has the campaign's queue/ and its valid inputs. Each other has a queue of its own.
  bool is_main = false;
  KnownFaults known;

  /// Null until a board has been calibrated.
  std::unique_ptr<Strategy> strategy;
  bool is_starting = false;  ///< a board is being calibrated
  bool is_exhausted = false;

  std::size_t queries_out = 0;  ///< on all its boards
  Duration usual_wait{};        ///< for an answer; a running mean
  /// Queries are taken from a stalled board only once for each answer, so that some always get through.
  bool may_recall = true;

  /// Where the campaign keeps its queue, and its saved search.
  std::string queue_folder() const { return "queue" + suffix(); }
  std::string search_key() const { return "search" + suffix(); }
  std::string suffix() const;
};

/// `the firmware "blinky 1.2"`, or `a firmware with no name`.
std::string describe_firmware(const std::string& identity);

}  // namespace feeler
