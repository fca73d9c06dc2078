#include "host/triage/known_faults.hpp"

#include <algorithm>

#include "host/core/diagnostics.hpp"
#include "host/triage/signature.hpp"

namespace feeler {
namespace {

/// Whether two inputs are one binary command with another value in one byte of its parameters. The
/// first bytes, and any text, may select the command.
bool differ_in_a_value(const Sequence& a, const Sequence& b) {
  constexpr std::size_t command_size = 3, first_frame_size_at = 2;
  if (a.size() != 1 || b.size() != 1 || a[0].size() != b[0].size()) return false;
  const std::size_t at = common_prefix_size(a[0], b[0]);
  if (at == a[0].size() || a[0].substr(at + 1) != b[0].substr(at + 1)) return false;
  // An injection has no command, and starts with the size of a frame.
  if (at == first_frame_size_at && is_injection(a[0])) return true;
  const auto is_text = [&](const Input& input) { return input[at] >= ' ' && input[at] <= '~'; };
  return at >= command_size && !is_text(a[0]) && !is_text(b[0]);
}

}  // namespace

Finding* KnownFaults::find(const std::string& signature) {
  const auto found = std::ranges::find(findings_, signature, &Finding::signature);
  return found == findings_.end() ? nullptr : &*found;
}

Finding* KnownFaults::match(const Fault& fault, const Case& cause) {
  const auto& [setup, inputs] = cause;
  const bool by_address = has_stable_address(fault, inputs);
  const std::string signature = signature_of(fault, inputs);
  const SkipRule* predicted =
      by_address || inputs.empty() ? nullptr : skip_rules_.predict({setup, inputs.back()});
  for (Finding& known : findings_) {
    if (!known.confirmed) continue;
    if (known.signature == signature) return &known;
    if (!resembles(known.fault, known.reproducer.inputs, fault, inputs)) continue;
    if (is_near_its_place(fault) && known.fault.pc) return &known;
    if (by_address) continue;
    if (predicted != nullptr && predicted->cause == known.signature) return &known;
    if (setup == known.reproducer.setup && differ_in_a_value(known.reproducer.inputs, inputs)) return &known;
  }
  return nullptr;
}

Finding* KnownFaults::match_leak(const Fault& fault, std::uint64_t executions_since_boot) {
  const auto found = std::ranges::find_if(findings_, [&](const Finding& known) {
    const Sequence& inputs = known.reproducer.inputs;
    return known.confirmed && known.is_leak() && 2 * executions_since_boot >= inputs.size() &&
           resembles(known.fault, inputs, fault, {});
  });
  return found == findings_.end() ? nullptr : &*found;
}

std::pair<Finding*, bool> KnownFaults::add(Finding finding) {
  Finding* known = match(finding.fault, finding.reproducer);
  if (known == nullptr) known = find(finding.signature);
  if (known != nullptr && (known->confirmed || (!finding.confirmed && !known->is_unexamined))) {
    ++known->hits;
    return {known, false};
  }
  if (known != nullptr) finding.hits += known->hits;
  Finding& added =
      known != nullptr ? * known = std::move(finding) : findings_.emplace_back(std::move(finding));
  // The input that a leak ends on is like any other.
  if (added.confirmed && !added.reproducer.inputs.empty() && !added.is_leak())
    skip_rules_.learn_hit(added.signature, {added.reproducer.setup, added.reproducer.input()}, 0s);
  return {&added, true};
}

void KnownFaults::dismiss(const std::string& signature) {
  if (Finding* known = find(signature)) known->confirmed = false;
  skip_rules_.forget(signature);
}

bool KnownFaults::is_prompt(const Finding& finding) const {
  return prompt_.contains(finding.signature) && !not_prompt_.contains(finding.signature);
}

}  // namespace feeler
