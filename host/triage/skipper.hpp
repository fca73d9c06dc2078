// Keeps one board's costly inputs to a share of its time, by the skip rules. It skips what would go
// over that share, picks the inputs that test a rule, and picks those that must run alone.
#pragma once

#include "base/clock.hpp"
#include "base/random.hpp"
#include "host/core/query.hpp"
#include "host/triage/skip_rules.hpp"

namespace feeler {

/// Time that may be spent on something. It grows by a share of the time that passes.
class TimeBudget {
 public:
  TimeBudget(Clock& clock, double share, Duration most)
      : clock_(clock), share_(share), most_(most), left_(most) {}

  Duration left();
  /// A debt is never greater than this cost and `most` together, so that one bad spell is soon paid off.
  void spend(Duration cost) { left_ = std::max(left(), -most_) - cost; }

 private:
  Clock& clock_;
  double share_;
  Duration most_, left_;
  Time updated_ = clock_.now();
};

class Skipper {
 public:
  /// Unless it `skips`, every input runs, and it only keeps slow ones apart.
  Skipper(Clock& clock, SkipRules& rules, bool skips);

  /// The next candidate to run alone before the rest of this query is planned, to learn how much of it is
  /// as costly as the one that has just been hit.
  std::optional<std::size_t> pick_sample(const Answer& answer);
  /// Gives the candidates to skip the outcome `avoided`. Returns those that are to run alone, as they are
  /// slow.
  std::vector<std::size_t> plan(Answer& answer);

  /// A candidate of this query has hit a known fault.
  void note_fault(std::uint64_t query_id, const std::string& signature, const Case& hit, Duration cost);
  /// The same for the input that a known leak ended on. It is like any other, and so it counts as a hit only
  /// while resets take more than their share.
  void note_leak(std::uint64_t query_id, const std::string& signature, const Case& last, Duration cost);
  /// Skips about half of the candidates that have no result yet.
  void thin_out(Answer& answer);
  void note_slow(const Case& hit, Duration time);
  void note_harmless(const Case& harmless) { rules_.learn_harmless(harmless, true); }
  /// The rest of a query has been answered, in no more than the usual time.
  void note_answer(const Answer& answer);
  /// Time that went to slow inputs, or to those that a rule took for slow.
  void charge_slow(Duration time) { slow_.spend(time); }
  /// This query has been answered, or given up.
  void finish(std::uint64_t query_id);

 private:
  struct Sampling {
    std::uint64_t query_id;
    unsigned hits_left, harmless_left;
  };
  struct Check {
    std::uint64_t query_id;
    Input input;
  };

  bool has_too_many_faults() { return faults_.left() < 0s; }
  bool has_too_many_slow();
  bool takes_slow(ByteView input, Duration left);
  std::vector<SkipRule*> rules_for(const Query& query);

  SkipRules& rules_;
  bool skips_;
  Random random_{1};
  /// `surprises_` pays for those of the faults that were not sent to test a rule.
  TimeBudget faults_, surprises_, checks_, slow_;
  /// The values that the slow inputs of each command have had at each place, by a hash.
  std::vector<bool> slow_values_ = std::vector<bool>(1U << 18U);
  std::optional<Sampling> sampling_;
  /// An input that is running although a rule expects it to hit a fault.
  std::optional<Check> check_;
};

}  // namespace feeler
