// Asks the device on behalf of jobs, and turns its results into marks that can be trusted: it keeps
// to the limits on length, measures noise, and asks again where there is some.
#pragma once

#include <functional>

#include "host/core/counter.hpp"
#include "host/search/guided/exchange.hpp"
#include "host/search/guided/observation.hpp"
#include "host/search/guided/recent_inputs.hpp"
#include "host/search/guided/skipped_bytes.hpp"
#include "host/search/strategy.hpp"

namespace feeler::guided {

struct Reading {
  Mark mark = 0;
  std::optional<std::uint32_t> offset;
  std::uint32_t cycles = 0;
  bool is_filtered = false;  ///< the device has reported one like it before, and gave only the verdict
  bool is_avoided = false;   ///< it was not run this time, so nothing is known

  /// An input that was skipped, was too long or brought the device down has no verdict and no count.
  bool has_result() const { return kind_of(mark) != MarkKind::barred; }
};
using Readings = std::vector<Reading>;
using Candidates = std::vector<Bytes>;

inline constexpr Wants no_extras, with_offsets{.offset = true};

/// The marks of a sweep, without details if those only echo the input.
std::vector<Mark> marks_of(const Readings& readings);

/// A gap in an input, for candidates to fill.
struct Site {
  SetupId setup = 0;
  Input head;
  Bytes tail;

  std::size_t size() const { return head.size() + tail.size(); }
  Input with(const Bytes& candidate) const { return head + candidate + tail; }
};

/// How far the device's results can be trusted.
struct Trust {
  double compared = 0, differed = 0;  ///< results that were asked for twice; both fade
  bool details = true;                ///< they repeat
  bool cycles = false;                ///< likewise
  bool end_offset_is_open = false;    ///< it says "incorrect at the end" for "incomplete"
  bool rejects_late = false;          ///< it says "incomplete" where only the last byte is wrong

  bool noisy() const { return differed > compared / 2000; }
  /// Too little has been asked twice to rule noise out.
  bool unproven() const { return compared < 1500; }
};

class Prober {
 public:
  Prober(const SearchOptions& options, Exchange& exchange) : options_(options), exchange_(exchange) {}

  /// Repeats one sweep to fill in `trust`.
  Job<> calibrate(const Site& site, const Candidates& candidates);

  Job<Readings> ask(const Site& site, const Candidates& candidates, Wants wants = no_extras);
  /// Runs those of the query's inputs whose size is allowed.
  Job<Readings> run(SetupId setup, const Query& query);
  /// Asks again until each mark has a lead of two over all others.
  Job<> confirm(const Site& site, const Candidates& candidates, Readings& readings);
  /// ask(), and confirm() if the device is noisy.
  Job<Readings> ask_surely(const Site& site, const Candidates& candidates, Wants wants = no_extras);
  Job<Reading> ask_one(SetupId setup, const Input& input);
  /// For a candidate that has read as complete: asks again if the device is noisy.
  Job<bool> stays_complete(const Site& site, const Bytes& candidate);
  /// The shortest candidate that read as complete, and that stays so if the device is noisy.
  Job<std::optional<Bytes>> find_complete(const Site& site, const Candidates& candidates,
                                          const Readings& readings);

  /// Asks, and gives what find_complete() does.
  Job<std::optional<Bytes>> ask_for_complete(const Site& site, const Candidates& candidates);

  /// What a sweep of all symbols costs, over one of a sample of them, around `size` other bytes.
  double full_sweep_ratio(std::size_t size, std::size_t sample) const;

  /// The leading bits in which two counts of cycles must differ to be told apart.
  unsigned cycle_bits() const;

  /// How many inputs of about `size` bytes a device should build from `sent` bytes, to stay busy.
  std::size_t batch_size(std::size_t size, std::size_t sent) const;

  double bytes_while_running(std::size_t size) const { return exchange_.bytes_while_running(size); }

  /// Nothing once there are too many.
  std::optional<SetupId> id_of(const Setup& setup);

  std::vector<Setup> setups{Setup()};
  Trust trust;
  CounterGauge counter;
  RecentInputs recent;
  SkippedBytes skipped;
  struct Tally {
    std::uint64_t executions = 0;
    double seconds = 0;  ///< by the device's stated costs
    std::size_t longest_complete = 0, longest_incomplete = 0;
  } tally;
  /// Hears what ask() has run.
  std::function<void(SetupId, const Query&, const Readings&)> on_readings;

 private:
  /// Some adapters call any error in the last byte incomplete. So where a sweep rejects nothing, this adds a
  /// byte, and rejects the candidates that the offsets then blame.
  Job<> look_ahead(const Site& site, const Candidates& candidates, Readings& readings);
  /// Those of the `open` candidates that the offsets blame once another byte follows.
  Job<std::vector<std::size_t>> rejected_late(const Site& site, const Candidates& candidates,
                                              const std::vector<std::size_t>& open);
  Reading read(const Result& result, std::size_t size) const;

  const SearchOptions& options_;
  Exchange& exchange_;
  std::size_t blind_sweeps_ = 0;
};

}  // namespace feeler::guided
