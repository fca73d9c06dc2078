/* Makes an adapter, compiled as unpaced_target(), as slow in real time as the reference rig's board. */
#include <time.h>

#include "feeler/shim.h"

feeler_verdict unpaced_target(const uint8_t* data, size_t size);

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  /* A sleep cannot be as short as one execution, so the board runs ahead a little, or catches up. */
  enum { PER_EXECUTION_NS = 20000, PER_BYTE_NS = 1000, SLACK_NS = 300000, SECOND_NS = 1000000000 };
  static int64_t due;
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  const int64_t now = (int64_t)time.tv_sec * SECOND_NS + time.tv_nsec;
  if (due < now - SLACK_NS) due = now - SLACK_NS;
  due += PER_EXECUTION_NS + PER_BYTE_NS * (int64_t)size;
  if (due > now + SLACK_NS) {
    time.tv_sec = due / SECOND_NS;
    time.tv_nsec = due % SECOND_NS;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
  }
  return unpaced_target(data, size);
}
