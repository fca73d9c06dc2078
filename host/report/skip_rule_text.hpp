// Skip rules as the status screen, the summary and the reports show them.
#pragma once

#include "host/store/totals.hpp"

namespace feeler {

/// "12.5%", or "<0.1%" for a share that is not quite zero.
std::string format_share(double share);

/// A line for each of the first `most` rules, and one that counts the rest.
std::vector<std::string> describe_skip_rules(const std::vector<SkipRuleTotals>& rules, std::size_t most);

}  // namespace feeler
