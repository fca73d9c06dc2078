// Runs inputs on a device to see whether they bring it down.
#pragma once

#include "host/device/device.hpp"

namespace feeler {

using Steps = std::vector<Query>;

/// Each input as a raw query of its own; a long run of one input goes in batches.
Steps steps_of(const Case& whole, bool raw = true);
inline Steps steps_of(const Finding& finding) { return steps_of(finding.reproducer, !finding.needs_fix_up); }
Sequence inputs_of(const Steps& steps);

/// How a trial ended, if the device went down.
struct TrialFailure {
  Incident incident;
  std::string log;
  Duration after{};  ///< from the first step until it was noticed
  /// How many of the steps had been sent.
  std::size_t sent = 0;
  /// It went down before the last step was answered.
  bool prompt = false;
  /// How many inputs had been started; at most, if the device keeps no record.
  std::size_t ran = 0;
};

struct TriageLimits {
  /// For each of the two kinds of shrinking: of a history, and of its inputs.
  Duration time = 20s;
  std::size_t trials = 2000;
  /// Ends the shrinking early. What has been found by then is still confirmed.
  std::function<bool()> hurry = [] { return false; };
  /// Ends everything after the trial that is running, with TriageStopped.
  std::function<bool()> must_stop = [] { return false; };
  /// Told of each time that a trial brings the device down.
  std::function<void(const Interruption&)> on_failure = [](const Interruption&) {};
};

/// How long triage may go on after a signal.
inline constexpr Duration time_to_stop = 3500ms;

/// Thrown in place of a trial, once the user has asked for an end.
struct TriageStopped {};

class Trials {
 public:
  explicit Trials(Device& device, TriageLimits limits = {});
  ~Trials();
  Trials(const Trials&) = delete;
  Trials& operator=(const Trials&) = delete;

  Device& device() const { return device_; }
  std::size_t count() const { return count_; }
  /// Whether a step waits for the answer to the one before. The board's main loop then runs in between.
  void set_one_at_a_time(bool is_on) { one_at_a_time_ = is_on; }

  /// Runs the steps on the device as it is, and waits `settle` for a late death, unless that is nothing.
  /// Throws LinkError if the device is lost.
  std::optional<TrialFailure> run(const Steps& steps, std::optional<Duration> settle);

  /// The same on a device that has just booted. One that cannot be reset may still hold state from
  /// earlier, so if it goes down, which reboots it, the steps are run again.
  std::optional<TrialFailure> run_fresh(const Steps& steps, Duration settle);

  /// As run_fresh(), but with no reset unless the device goes down. Quicker when most trials pass,
  /// though state left from earlier can hide a fault.
  std::optional<TrialFailure> run_lazily(const Steps& steps, Duration settle);

  /// The bytes that the target gets for this input. Nothing if the fix_up hook brings the device down.
  std::optional<Input> fixed(const Input& input);

 private:
  void check_stop() const;
  TrialFailure failure_of(Interruption interruption, Time start, std::size_t sent, bool prompt,
                          std::size_t ran);

  Device& device_;
  TriageLimits limits_;
  std::size_t count_ = 0;
  bool one_at_a_time_ = false;
};

}  // namespace feeler
