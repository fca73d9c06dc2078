// What an inline assembly statement does to its operands, as far as that is clear without knowing the
// processor: which values it leaves alone, and which it only copies.
#pragma once

#include <llvm-c/Core.h>

#include <optional>
#include <vector>

namespace feeler::analysis {

struct AssemblyEffect {
  struct Output {
    /// The argument that points to it. Without one, it is the next of the call's results.
    std::optional<unsigned> address;
    /// The argument whose value it gets, if that is known.
    std::optional<unsigned> source;
  };
  std::vector<Output> outputs;
  bool only_copies = true;  ///< it has no other instruction
};

/// AT&T's syntax has the destination last.
AssemblyEffect effect_of_assembly(LLVMValueRef assembly, bool is_att);

}  // namespace feeler::analysis
