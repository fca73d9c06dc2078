// The distinct faults of one firmware, which every board that runs it shares.
#pragma once

#include <deque>
#include <set>

#include "host/core/finding.hpp"
#include "host/triage/skip_rules.hpp"

namespace feeler {

class KnownFaults {
 public:
  /// Adds a finding, or counts a hit on the one that it duplicates. A confirmed finding replaces an
  /// unconfirmed one. Returns the one that stands, and whether that is the one given.
  std::pair<Finding*, bool> add(Finding finding);

  /// The finding has turned out to be one board's own fault, which other boards need not avoid.
  void dismiss(const std::string& signature);

  /// The confirmed finding that this is known to be, without minimising it first.
  Finding* match(const Fault& fault, const Case& cause);
  /// The confirmed leak that a fault with no address of its own may be, or null.
  Finding* match_leak(const Fault& fault, std::uint64_t executions_since_boot);
  /// The finding with this signature, confirmed or not.
  Finding* find(const std::string& signature);

  /// Whether this fault has always come before its last input was answered. Then the
  /// device's own record is enough to blame a later hit.
  bool is_prompt(const Finding& finding) const;
  void note_timing(const Finding& finding, bool prompt) {
    (prompt ? prompt_ : not_prompt_).insert(finding.signature);
  }

  const std::deque<Finding>& all() const { return findings_; }
  SkipRules& skip_rules() { return skip_rules_; }
  const SkipRules& skip_rules() const { return skip_rules_; }

 private:
  std::deque<Finding> findings_;
  std::set<std::string> prompt_, not_prompt_;
  SkipRules skip_rules_;
};

}  // namespace feeler
