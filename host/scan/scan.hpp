// A scan: the part of a campaign's survey that only asks what is there, and the security levels. It lives in
// a campaign folder, whose budgets it shares and whose map it starts.
#pragma once

#include "host/scan/scanned_ecu.hpp"
#include "host/search/survey/planner.hpp"
#include "host/store/campaign_store.hpp"

namespace feeler {

struct ScanOptions {
  Range identifiers{0, 0xFFFF};  ///< of data and of routines
  std::function<void(const std::string&)> on_note = [](const std::string&) {};
};

class Scan {
 public:
  Scan(Clock& clock, DeviceConfig board, CampaignStore& store, ScanOptions options);

  /// Goes on with the folder's scan if that is unfinished, and otherwise starts anew. Its task may be
  /// cancelled at any time. Throws LinkError.
  void run();
  /// Asks run() to finish the step that it is at, and return. Does not wait.
  void stop() { is_stopped_ = true; }
  /// Whether the ECU has answered. Until then there is no report, and nothing to save.
  bool has_begun() const { return planner_.has_value(); }
  void save();

  ScanReport report() const;
  /// The folder's last finished scan.
  std::optional<ScanReport> earlier() const;
  const RequestCounts& requests_sent() const { return guard_record_->sent; }

  const std::string& stage() const { return stage_; }
  std::uint64_t requests() const { return report_.requests; }
  /// As far as can be foreseen.
  std::uint64_t requests_left() const;

 private:
  DeviceConfig with_stored_counts(DeviceConfig board);
  void take_finding(const Finding& finding);
  void begin();
  bool resumes(const ScanReport& stored) const;
  bool set_aside(survey::Step& step);
  void work_off(std::deque<survey::Step>& queue);

  Clock& clock_;
  CampaignStore& store_;
  ScanOptions options_;
  std::shared_ptr<GuardRecord> guard_record_;
  ScanReport report_;
  ScannedEcu ecu_;
  Bytes sessions_;  ///< those that the board lists, as text
  std::optional<survey::Planner> planner_;
  std::optional<std::pair<survey::Step, bool>> running_;  ///< and whether it is one of the first steps
  std::string stage_;
  Time began_{};
  bool is_stopped_ = false;
};

}  // namespace feeler
