// What joins the functions' control-flow graphs into one: where each call may lead, and which
// branches depend on the input.
#pragma once

#include "analysis/program/program.hpp"

namespace feeler::analysis {

struct Graph {
  std::vector<std::vector<FunctionId>> callees;  ///< for each of the program's calls
  /// For each block: whether its branch tests a value computed from the input's bytes. It errs towards yes.
  std::vector<bool> depends_on_input;
  /// For each function of the user's: whether it has such a branch, or calls one that does.
  std::vector<bool> decides;
};

Graph build_graph(const Program& program);

}  // namespace feeler::analysis
