// Findings on their way between hosts. Away from home a board is called "NAME @ HOST".
#pragma once

#include "host/campaign/finding_registry.hpp"
#include "host/share/message.hpp"
#include "host/store/roster.hpp"

namespace feeler {

/// The finding with our own boards under their full names, and small enough to send if it can be.
Finding for_other_hosts(Finding finding, const Roster& own_boards, const std::string& host);

/// Equal for accounts of a finding that tell a host the same.
std::uint64_t news_value_of(const Finding& finding);

/// The finding in an item, or nothing if it is damaged or absurd.
std::optional<Finding> unpack_finding(const SharedItem& item, const std::string& sender);

/// Gives our boards their short names back, but only those that our own account of it names: no
/// other host can say what our boards did.
Finding for_this_host(Finding finding, const FindingRegistry& findings, const std::string& host);

}  // namespace feeler
