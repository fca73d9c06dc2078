// Learns which inputs are costly: those that hit a known fault, and so cost a reset, and those that
// are very slow.
//
// The costly inputs of one cause are generalised to what they share, as far as the inputs that were
// harmless allow. A rule that covers no harmless input is *strict*. One that covers a few is *loose*, and
// is applied only while costly inputs take more than their share of the time. Where hits keep coming that
// no such rule foresees, one *broad* rule names how they all start, and ranges of byte values that they hold.
#pragma once

#include <deque>
#include <list>

#include "base/time.hpp"
#include "host/triage/input_pattern.hpp"

namespace feeler {

struct SkipRule {
  /// The cause of the rules for slow inputs. Every other cause is a finding's signature.
  static constexpr std::string_view slow = "slow";

  std::string cause;
  Setup setup;
  InputPattern pattern;
  std::uint64_t hits = 0, harmless = 0;  ///< inputs that it covers, and that have run
  std::uint64_t skipped = 0;
  Duration time{};                ///< that its hits have taken
  Duration longest{};             ///< of one hit
  bool covers_every_hit = false;  ///< of its cause and set-up. Known only of a broad rule
  /// The best of the narrower rules that it has replaced. They come back if it turns out to be loose.
  std::vector<SkipRule> replaced{};

  bool is_slow() const { return cause == slow; }
  bool is_loose() const { return harmless != 0; }
  bool is_broad() const { return pattern.any_of.any(); }
  bool covers(const Case& some) const { return pattern.matches(some.input()) && some.setup == setup; }
};

class SkipRules {
 public:
  /// `cost` is the time that it took. A loose rule is made only if `may_be_loose`.
  void learn_hit(const std::string& cause, const Case& hit, Duration cost, bool may_be_loose = false);
  /// An input that was neither slow nor a fault. One that is `telling` lies close to a hit, and is
  /// remembered for longer than a sample of the rest.
  void learn_harmless(const Case& harmless, bool is_telling);
  /// Makes or renews the broad rule for the hits of this cause, if there are enough of them, and if it spares
  /// a fair part of the harmless inputs.
  void broaden(const std::string& cause, const Setup& setup);
  void forget(const std::string& cause);

  /// The strict rule that covers this case, or null.
  const SkipRule* predict(const Case& some) const;
  std::list<SkipRule>& all() { return rules_; }
  const std::list<SkipRule>& all() const { return rules_; }

 private:
  struct Hit {
    std::string cause;
    Case content;
  };

  std::vector<InputPattern> generalisations_of(const Hit& hit) const;
  std::size_t count_harmless(const SkipRule& rule, std::size_t most) const;
  std::size_t count_hits(const SkipRule& rule) const;
  bool is_full() const;
  void adopt(SkipRule rule);

  std::list<SkipRule> rules_;
  std::deque<Hit> hits_;
  std::deque<Case> sample_, telling_;
};

}  // namespace feeler
