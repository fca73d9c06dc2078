// What Cortex-M fault handlers are to a board: they note where the target died, and end the process.
#pragma once

#include <csignal>

#include "feeler/shim.h"

namespace feeler {

/// Makes the process record a hang, and end.
inline constexpr int watchdog_signal = SIGXCPU;

/// Catches fatal signals, the watchdog's, and exit(). The PC is an offset into the module that holds
/// `target`, so it is the same in every run and fits addr2line; for a fault inside a library, it is
/// the target's call. The status is the signal's number.
void install_fault_hooks(feeler_record& record, const void* target);

}  // namespace feeler
