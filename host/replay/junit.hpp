// A replay as JUnit XML: one test case for each input.
#pragma once

#include <fstream>

#include "base/files.hpp"
#include "host/replay/replayed.hpp"

namespace feeler {

class JunitWriter {
 public:
  /// Throws UsageError now if the file cannot be written, and not after the run.
  JunitWriter(Path path, std::string suite);

  /// A fault or a change fails the case. An input that was not run is skipped.
  void add(const Replayed& replayed);
  /// A fault that is blamed on no case.
  void add_failure(const std::string& message);
  /// `error` is why the run ended early, if it did. Throws UsageError.
  void finish(Duration elapsed, const std::optional<std::string>& error);

 private:
  Path path_;
  std::string suite_;
  /// The totals come first in the file, so the cases wait here.
  TemporaryFolder scratch_;
  std::fstream cases_;
  std::uint64_t tests_ = 0, failures_ = 0, skipped_ = 0;
};

}  // namespace feeler
