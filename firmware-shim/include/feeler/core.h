/* What the shim's core offers to the optional files beside it. Firmware does not use this. */
#ifndef FEELER_CORE_H
#define FEELER_CORE_H

#include "feeler/shim.h"

/* Flags for feeler_core_run(), besides a request's FEELER_RUN_*. */
enum { FEELER_CORE_NO_RESET = 0x80, FEELER_CORE_NO_RESULT = 0x100 };

#define FEELER_CORE_FAILED ((size_t)-1)

/* Builds the request's next candidate in the copy, and returns its size. Fails if it is malformed. */
size_t feeler_core_build(feeler_shim* shim, const uint8_t* frame);

/* Fixes up the copy and runs it. Returns how many of its bytes go to the host after the results. Fails if
 * the size is too large, or if the target or fix_up overran. */
size_t feeler_core_run(feeler_shim* shim, unsigned flags, size_t size);

/* Does both. The core's definition is weak, and stateful.c replaces it. */
size_t feeler_core_candidate(feeler_shim* shim, const uint8_t* frame);

#endif
