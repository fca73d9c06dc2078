// The ECU that a scan asks, with triage behind it, and the count of what was asked.
#pragma once

#include "host/scan/scan_report.hpp"
#include "host/triage/runner.hpp"

namespace feeler {

class ScannedEcu {
 public:
  /// `report` takes the counts.
  ScannedEcu(Clock& clock, DeviceConfig config, ScanReport& report,
             std::function<void(const Finding&)> on_finding)
      : clock_(clock), config_(std::move(config)), report_(report), on_finding_(std::move(on_finding)) {}

  /// Makes contact anew, and so forgets that the ECU has warned of a lockout. Throws LinkError.
  void connect() {
    runner_.reset();
    device_.emplace(clock_, config_).connect();
    runner_.emplace(*device_, known_,
                    RunnerOptions{.avoid = true, .on_fault = [this](const FaultReport& fault) {
                                    if (fault.is_new) on_finding_(fault.finding);
                                  }});
  }

  Device& device() { return *device_; }
  void settle() { runner_->settle(); }

  Answer ask(Query query) {
    Answer answer = runner_->ask(std::move(query));
    for (const Result& result : answer.results) {
      if (result.outcome == Outcome::refused || result.outcome == Outcome::too_long) continue;
      ++report_.requests;
      if (!result.reply && result.outcome != Outcome::complete) ++report_.unanswered;
    }
    return answer;
  }
  Result ask(const Setup& setup, const Bytes& request) {
    return ask(Query{.setup = setup, .candidates = {request}}).results.front();
  }

 private:
  Clock& clock_;
  DeviceConfig config_;
  ScanReport& report_;
  std::function<void(const Finding&)> on_finding_;
  KnownFaults known_;
  std::optional<Device> device_;
  std::optional<Runner> runner_;
};

}  // namespace feeler
