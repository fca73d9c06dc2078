// Finds, in the seeds, logs and findings that a user brings, the steps that only a user may give:
// requests under `setup_only`, and the two halves of an unlock step.
#pragma once

#include "host/device/guard/gate.hpp"

namespace feeler {

class GivenSteps {
 public:
  /// What it finds goes into the guard's record.
  explicit GivenSteps(WearGuard guard) : guard_(std::move(guard)) {}

  /// Takes the next messages. They follow those before if they come from the same recording.
  void add(const std::string& recording, const Sequence& messages);

 private:
  WearGuard guard_;
  std::string recording_;
  Bytes last_;
};

/// The file in an entry's source, such as "drive.asc" in "drive.asc:17".
std::string recording_of(const std::string& source);

}  // namespace feeler
