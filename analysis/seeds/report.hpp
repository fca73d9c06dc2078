// The result of an analysis, for people and for scripts.
#pragma once

#include "analysis/seeds/pipeline.hpp"

namespace feeler::analysis {

struct Report {
  const Program& program;
  const Analysis& analysis;
  Duration time, cpu_time;  ///< the compiler's included
  std::string folder;
};

std::string as_text(const Report& report);
std::string as_json(const Report& report);

/// A seed's file is named by its content, so a second analysis adds to a folder and overwrites nothing.
std::string file_name_of(ByteView seed);

/// Where the path takes an unlikely edge.
std::vector<CodeId> rare_branches_of(const Report& report, const RarePath& path);
/// Why the path has no seed, or "".
std::string reason_of(const Program& program, const RarePath& path);
std::string_view name_of(Assumption::Kind kind);

/// Outcomes of branches, in the user's code that the entry can reach.
struct Coverage {
  std::size_t covered = 0, all = 0;
  std::vector<std::string_view> functions;  ///< those that some seed enters
};
Coverage coverage_of(const Report& report);

}  // namespace feeler::analysis
