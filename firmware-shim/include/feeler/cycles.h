/* A cycle counter for the shim's `cycles` hook. The number of cycles that an input takes tells the host
 * which inputs went a new way through the parser.
 *
 *   config.cycles = feeler_cycles_start();    before feeler_shim_init()
 *
 * Cortex-M   The DWT's CYCCNT. Where there is none, as on the M0, M0+ and M23, it is SysTick: one that
 *            runs already is only read, and a stopped one is started without its interrupt.
 * RISC-V     The mcycle register, which needs machine mode. Some chips have none, and trap on reading
 *            it. For those, -DFEELER_CYCLE_CSR=NUMBER names another register, and 0 means none.
 *
 * It needs GCC or Clang. On any other chip, write the hook yourself: any free-running timer will do.
 */
#ifndef FEELER_CYCLES_H
#define FEELER_CYCLES_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTNEXTLINE(modernize-use-using,modernize-redundant-void-arg): C */
typedef uint32_t (*feeler_counter)(void);

#ifdef FEELER_SHIM_ENABLE
/* Starts the chip's best counter, and returns the hook that reads it. Null if there is none that counts. */
feeler_counter feeler_cycles_start(void);
#endif

#ifdef __cplusplus
}
#endif

#endif
