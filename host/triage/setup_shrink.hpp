// Makes the set-up of a case on a stateful target as short as it can be, in steps and in bytes.
#pragma once

#include <functional>

#include "host/core/case.hpp"

namespace feeler {

struct CaseTest {
  /// Whether the messages still cause the fault. It may change them, as by setting their checksums.
  std::function<bool(Sequence&)> holds;
  std::function<bool()> has_budget;
};

/// Removes messages, and counts on a running counter where that closes a gap.
void shrink_steps(Sequence& messages, const CaseTest& test);

/// Removes bytes, but keeps each carried value whole.
void shrink_bytes(Sequence& messages, const CaseTest& test);

}  // namespace feeler
