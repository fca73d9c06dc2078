// A subject whose every input counts: for its edges, for a model of a cycle counter, and for a crash.
// The search sees only the verdicts and the counter.
#pragma once

#include <map>

#include "tests/bench/search/rig_campaign.hpp"
#include "tests/bench/search/subject.hpp"

namespace feeler::bench {

/// A cycle is one basic block of the subject. A jittery count is off by up to 1%, and now and then
/// includes an interrupt.
enum class Counter { none, exact, jittery };

struct MeterOptions {
  Counter counter = Counter::none;
  std::uint64_t seed = 1;
  std::uint64_t executions = UINT64_MAX;  ///< later ones do not count
  bool finds_repeats = false;             ///< report the share of time spent on inputs that were new
  bool prints_new = false;                ///< each input that reaches a new edge, to stderr
};

/// One at a time. A crash of the subject ends the program, once it has printed its JSON object with the
/// input as "fault". The other methods return the members of that object.
class Meter {
 public:
  /// `folder` holds counted.so.
  Meter(const Path& folder, const MeterOptions& options);

  std::string run_campaign(const Run& run);
  /// Runs the inputs that read_listed() gives.
  std::string run_listed();

 private:
  static void report_crash(int signal);

  feeler_verdict execute(ByteView input, Duration now);
  std::uint32_t as_counted(std::uint32_t blocks);
  std::string report() const;

  static inline Meter* active_ = nullptr;

  MeterOptions options_;
  decltype(&feeler_target) target_;
  std::uint32_t (*blocks_)();
  std::size_t (*edges_)();
  Random random_;

  std::optional<ByteView> running_;
  std::uint32_t cycles_ = 0;
  std::uint64_t executions_ = 0, bytes_ = 0, complete_ = 0;
  std::size_t edges_reached_ = 0;
  std::string curve_;
  std::map<std::uint16_t, std::uint64_t> first_complete_;  ///< executions, by detail
};

}  // namespace feeler::bench
