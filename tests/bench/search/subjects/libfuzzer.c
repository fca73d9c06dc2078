/* Runs an adapter under libFuzzer, and writes each complete input, after its size, to stdout. */
#include <stdio.h>

#include "feeler/shim.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (feeler_target(data, size).kind == FEELER_COMPLETE) {
    putchar((int)size);
    fwrite(data, 1, size, stdout);
  }
  return 0;
}
