/* A device with no bug, whose one command is slow: 0x57 and a value. One write stays well within the
 * board's watchdog, but a sweep over the value does not. */
#include "feeler/shim.h"

enum { WRITE = 0x57, WRITE_SIZE = 2, WAIT_LOOPS = 70000 };

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  if (size > 0 && data[0] != WRITE) return feeler_incorrect_at(0);
  if (size != WRITE_SIZE) return size < WRITE_SIZE ? feeler_incomplete() : feeler_incorrect_at(WRITE_SIZE);
  volatile unsigned left = WAIT_LOOPS;
  while (left > 0) --left;
  return feeler_complete();
}
