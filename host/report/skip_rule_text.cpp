#include "host/report/skip_rule_text.hpp"

#include <fmt/core.h>

#include "base/words.hpp"

namespace feeler {

std::string format_share(double share) {
  return share > 0 && share < 0.001 ? "<0.1%" : fmt::format("{:.1f}%", 100 * share);
}

std::vector<std::string> describe_skip_rules(const std::vector<SkipRuleTotals>& rules, std::size_t most) {
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < std::min(rules.size(), most); ++i) {
    const SkipRuleTotals& rule = rules[i];
    lines.push_back(fmt::format("{} of inputs, {} of time, {}: {}", format_share(rule.input_share),
                                format_share(rule.time_share), rule.cause, rule.pattern));
  }
  if (rules.size() > most)
    lines.push_back("and " + count_of(rules.size() - most, "more rule") + ", which `feeler report` lists");
  return lines;
}

}  // namespace feeler
