// All that a report says about a campaign, read from its folder. No board is needed.
#pragma once

#include "host/core/coverage.hpp"
#include "host/core/diagnostic_map.hpp"
#include "host/core/learned.hpp"
#include "host/core/obstacle.hpp"
#include "host/report/fault_site.hpp"
#include "host/store/roster.hpp"

namespace feeler {

struct ReportedFinding {
  Finding finding;
  Path entry;  ///< relative to the campaign's folder
  FaultSite site;
  std::string replay;  ///< a shell command
  /// Whether it was made on a firmware that the campaign ran last, on any host.
  bool is_current = true;
};

struct Report {
  std::string name;   ///< the folder's
  std::string saved;  ///< when the campaign was last saved, in ISO 8601; empty if unknown
  std::vector<std::string> boards;
  Roster rack;  ///< every board of every host
  std::string dialect;
  Bytes firmware;
  /// By the name of the option that sets each.
  std::vector<std::pair<std::string, Bytes>> settings;

  Totals totals;
  std::vector<Totals> progress;
  /// Confirmed before unconfirmed, then those of the latest firmware first, then oldest first.
  std::vector<ReportedFinding> findings;
  std::vector<Obstacle> obstacles;
  Learned learned;
  std::optional<DiagnosticMap> map;
  /// Spread evenly over the queue.
  std::vector<QueueEntry> samples;
  std::optional<Coverage> coverage;  ///< as `feeler cover` last measured it
};

/// With `elf`, every finding is looked up in those files, whatever the campaign has stored.
/// Throws UsageError.
Report read_report(const Path& folder, const std::vector<Path>& elf,
                   const std::function<void(const std::string&)>& note);

/// One page that loads nothing and runs no script.
std::string to_html(const Report& report);
/// One object, in ASCII.
std::string to_json(const Report& report);

}  // namespace feeler
