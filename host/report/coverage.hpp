// What `feeler cover` measured: as text, as a part of the report, and as it is kept in a campaign's folder.
#pragma once

#include "base/files.hpp"
#include "host/core/coverage.hpp"
#include "host/report/html.hpp"

namespace feeler {

/// The totals, and at most `most` each of the functions that were not entered and of the branches.
std::string describe_coverage(const Coverage& coverage, std::size_t most);
Html draw_coverage(const Coverage& coverage);
std::string coverage_json(const Coverage& coverage);

void store_coverage(const Path& campaign, const Coverage& coverage);
/// Nothing if there is none. Throws UsageError if it is damaged.
std::optional<Coverage> stored_coverage(const Path& campaign);

}  // namespace feeler
