/* Runs a stateful adapter under libFuzzer. An input is any number of messages, each after a byte that gives
 * its size. It ends after SUBJECT_CALLS calls of the target. */
#include <stdlib.h>
#include <unistd.h>

#include "feeler/shim.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static long calls_left;
  if (calls_left == 0) calls_left = strtol(getenv("SUBJECT_CALLS"), NULL, 10);
  feeler_reset();
  for (size_t at = 0; at < size;) {
    const size_t wanted = data[at++], length = wanted < size - at ? wanted : size - at;
    feeler_target(data + at, length);
    at += length;
    if (--calls_left == 0) _exit(0);
  }
  return 0;
}
