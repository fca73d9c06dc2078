// Programs from C text, for the tests of every stage.
#pragma once

#include <algorithm>

#include "analysis/frontend/frontend.hpp"
#include "analysis/seeds/pipeline.hpp"
#include "tests/support/catch.hpp"

namespace feeler::analysis {

inline const CommandLine cortex_m{"-mcpu=cortex-m3", "-mthumb"};

/// The entry is `f`, or else one of the usual ones. The text's first line is line 1 of case.c.
inline Program program_of(const std::string& text, const CommandLine& flags = {}) {
  const TemporaryFolder folder;
  write_file(folder / "case.c", "#include <stddef.h>\n#include <stdint.h>\n#line 1 \"case.c\"\n" + text);
  return load_program({{folder / "case.c"}, flags, text.find(" f(") != text.npos ? "f" : ""});
}

/// The first branch on that line.
inline BlockId branch_on(const Program& program, unsigned line) {
  const auto found = std::ranges::find_if(program.blocks, [&](const Block& block) {
    return block.edge_count > 1 && program.places[block.last].line == line;
  });
  REQUIRE(found != program.blocks.end());
  return found - program.blocks.begin();
}

/// What the entry returns on each of the seeds.
inline std::set<std::uint64_t> results_of(const Program& program, const Analysis& analysis) {
  Formulas formulas;
  Interpreter interpreter(program, formulas);
  std::set<std::uint64_t> results;
  for (const Seed& seed : analysis.seeds) results.insert(interpreter.run(seed.input).result);
  return results;
}

}  // namespace feeler::analysis
