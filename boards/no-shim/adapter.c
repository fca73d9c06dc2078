/* The adapter that feeler injects. It only declares the firmware's functions: the ELF file says where they
 * are. */
#include "feeler/shim.h"

enum { DONE, NEEDS_MORE, REJECTED };
void commands_init(void);
uint8_t commands_run(const uint8_t* line, size_t size, size_t* good);

/* Runs once after each reset. The firmware has been stopped at main(), before it called this itself. */
void feeler_init(void) { commands_init(); }

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  size_t good;
  const uint8_t status = commands_run(data, size, &good);
  if (status == REJECTED) return feeler_incorrect_at(good);
  return status == DONE ? feeler_complete() : feeler_incomplete();
}
