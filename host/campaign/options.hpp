// What a campaign is asked to do, and how it tells what happens.
#pragma once

#include "host/campaign/search_settings.hpp"

namespace feeler {

/// Each counts within this run. With none, the campaign goes on until it is stopped.
struct CampaignLimits {
  std::optional<Duration> time;
  std::optional<std::uint64_t> runs;
  std::optional<std::uint64_t> findings;
};

struct CampaignOptions {
  SearchSettings search;
  CampaignLimits limits;
  /// Whether other hosts work on it too. Then even a lone board is part of a rack.
  bool is_shared = false;
  /// Called with the search's options before each firmware's strategy is made, to add to them.
  std::function<void(SearchOptions&)> adjust = [](SearchOptions&) {};
  std::function<void(const std::string&)> on_note = [](const std::string&) {};
  /// A case that has joined this firmware's queue.
  std::function<void(const std::string&, const Case&)> on_queued = [](const std::string&, const Case&) {};
  /// A finding that is new, or has been proved or disproved, once it is safely on the disk.
  std::function<void(const StoredFinding&)> on_finding = [](const StoredFinding&) {};
};

}  // namespace feeler
