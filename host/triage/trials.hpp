// Runs inputs on a device to see whether they bring it down.
#pragma once

#include "host/device/device.hpp"

namespace feeler {

using Steps = std::vector<Query>;

/// Each input as a raw query of its own.
Steps steps_of(const Case& whole);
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
};

class Trials {
 public:
  explicit Trials(Device& device);
  ~Trials();
  Trials(const Trials&) = delete;
  Trials& operator=(const Trials&) = delete;

  Device& device() const { return device_; }
  std::size_t count() const { return count_; }

  /// Runs the steps on the device as it is, and waits `settle` for a late death. Throws LinkError
  /// if the device is lost.
  std::optional<TrialFailure> run(const Steps& steps, Duration settle);

  /// The same on a device that has just booted. One that cannot be reset may still hold state from
  /// earlier, so if it goes down, which reboots it, the steps are run again.
  std::optional<TrialFailure> run_fresh(const Steps& steps, Duration settle);

  /// As run_fresh(), but with no reset unless the device goes down. Quicker when most trials pass,
  /// though state left from earlier can hide a fault.
  std::optional<TrialFailure> run_lazily(const Steps& steps, Duration settle);

 private:
  Device& device_;
  std::size_t count_ = 0;
};

}  // namespace feeler
