// What a virtual board runs, and how.
#pragma once

#include "base/files.hpp"
#include "base/time.hpp"

namespace feeler {

struct ServeOptions {
  /// A shared object that exports feeler_target. With none, the demo's command handler runs.
  Path target;
  std::size_t max_input = 256;
  Duration watchdog = 500ms;  ///< how long one input may take
  bool guard = false;         ///< each input ends against a page that faults
  bool nul_terminate = false;
  bool stateful = false;  ///< feeler_reset runs before each case, and not before each message
  bool verbose = false;   ///< no limit on how much of the target's output is shown
};

}  // namespace feeler
