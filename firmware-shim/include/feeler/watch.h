/* A check of memory that no input may change: a calibration table, a key, or the bytes on both sides of
 * a buffer. It makes a stray write into a crash, in code that cannot be compiled again with checks.
 *
 *   static const feeler_region regions[] = {{calibration, sizeof calibration}};
 *   static const feeler_watch watch = {regions, 1, &feeler_cortex_m_record, feeler_cortex_m_reset};
 *
 *   static feeler_verdict run(void* user, const uint8_t* data, size_t size) {
 *     return feeler_watch_run(&watch, data, size);
 *   }
 *   config.run = run;
 *
 * Each region is read twice for each input, so keep them small. The firmware may change them between
 * inputs, but an interrupt or DMA may not.
 */
#ifndef FEELER_WATCH_H
#define FEELER_WATCH_H

#include "feeler/shim.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  const volatile void* start;
  size_t size;
} feeler_region;

typedef struct {
  const feeler_region* regions;
  size_t count;
  /* The shim's record. It gets FEELER_FAULT_MEMORY, with the start of the region as the address. */
  volatile feeler_record* record;
  /* Resets the chip, which also restores the memory. It does not return. */
  void (*reset)(void);
} feeler_watch;

#ifdef FEELER_SHIM_ENABLE
/* Runs feeler_target(), and resets the chip if a region has changed. It takes some stack for each region. */
feeler_verdict feeler_watch_run(const feeler_watch* watch, const uint8_t* data, size_t size);
#endif

#ifdef __cplusplus
}
#endif

#endif
