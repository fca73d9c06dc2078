#include "feeler/watch.h"

#ifdef FEELER_SHIM_ENABLE

/* FNV-1a, which a change to any one byte always changes. */
static uint32_t hash_of(const feeler_region* region) {
  const volatile uint8_t* byte = (const volatile uint8_t*)region->start;
  uint32_t hash = 0x811C9DC5UL;
  size_t left;
  for (left = region->size; left > 0; --left) hash = (hash ^ *byte++) * 0x01000193UL;
  return hash;
}

/* Each call holds one region's hash on the stack, so that any number of regions needs no other RAM. */
static feeler_verdict run_from(const feeler_watch* watch, size_t index, const uint8_t* data, size_t size) {
  const feeler_region* region = watch->regions + index;
  feeler_verdict verdict;
  uint32_t before;
  if (index == watch->count) return feeler_target(data, size);
  before = hash_of(region);
  verdict = run_from(watch, index + 1, data, size);
  if (hash_of(region) != before) {
    feeler_record_fault(watch->record, FEELER_FAULT_MEMORY, 0, 0, 0, (uint32_t)(uintptr_t)region->start);
    watch->reset();
  }
  return verdict;
}

feeler_verdict feeler_watch_run(const feeler_watch* watch, const uint8_t* data, size_t size) {
  return run_from(watch, 0, data, size);
}

#endif
