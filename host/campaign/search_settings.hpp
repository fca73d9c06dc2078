// How to search, as the user asked for it. A resumed campaign keeps each setting that is not given again.
#pragma once

#include "host/search/strategy.hpp"
#include "host/store/campaign_store.hpp"

namespace feeler {

/// A strategy: one row of the table in search_settings.cpp.
struct StrategyKind {
  std::string name;
  std::unique_ptr<Strategy> (*make)(const SearchOptions& options);
  /// It plans by the device's costs, uses declared framing, and maps an ECU first. The others promise to
  /// run nothing but their own inputs.
  bool is_adaptive = false;
  /// It promises to run every input, so it needs --max-len and takes no skip rules.
  bool is_exhaustive = false;
};

struct SearchSettings {
  std::optional<std::string> strategy;
  std::optional<std::string> alphabet;
  std::optional<Input> prefix;
  std::optional<std::uint64_t> seed, max_len, overapprox;
  std::vector<Bytes> dictionary;
  /// From an ECU's seeds: transfers, and ways into unlocked sessions.
  std::vector<Sequence> recordings;
  std::optional<Framing> framing;  ///< from the board file, so it is not stored

  /// Fills in what is missing from the campaign, or else from the defaults, and stores the result.
  void merge_with(CampaignStore& store);

  /// After merge_with().
  const StrategyKind& kind() const;
  /// After merge_with(). Throws UsageError if the settings do not fit the device.
  SearchOptions options_for(const DeviceInfo& device) const;
  /// Adds the search of an ECU's downloads and uploads, if it has any.
  std::unique_ptr<Strategy> with_transfers(const SearchOptions& options, std::unique_ptr<Strategy> general,
                                           const std::function<void(const std::string&)>& note) const;
};

std::vector<std::string> strategy_names();

}  // namespace feeler
