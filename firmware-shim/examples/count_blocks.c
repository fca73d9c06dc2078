/* For `feeler serve` only. A PC's cycle counts are too noisy to guide the search, so this counts the basic
 * blocks that an input runs. Compile it with the adapter and the parser, and -fsanitize-coverage=trace-pc. */
#include "feeler/shim.h"

#ifdef __clang__
#define NOT_COUNTED __attribute__((no_sanitize("coverage")))
#else
#define NOT_COUNTED __attribute__((no_sanitize_coverage)) /* from GCC 12 */
#endif

static uint32_t blocks;

/* The compiler calls this in each block. It is hidden, or a sanitizer's runtime would take its place. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
NOT_COUNTED __attribute__((visibility("hidden"))) void __sanitizer_cov_trace_pc(void) { ++blocks; }

NOT_COUNTED uint32_t feeler_cycles(void) { return blocks; }
