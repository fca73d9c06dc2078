// What an ECU's campaign takes from its seeds before it starts: the steps that only a user may give, and the
// recorded sequences that its search builds on.
#pragma once

#include "host/cli/fuzz_run.hpp"

namespace feeler {

/// Does nothing for boards that are not ECUs.
void read_ecu_seeds(FuzzRun& run, const std::vector<std::string>& paths, const CorpusOptions& options);

}  // namespace feeler
