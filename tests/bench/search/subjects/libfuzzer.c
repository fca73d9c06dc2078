/* Runs an adapter under libFuzzer. If SUBJECT_LIST is set, it writes each input to stdout for scoring,
 * after two bytes that give its size: every input if the value is "all", and else the complete ones. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "feeler/shim.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static int is_set_up, lists, lists_all;
  if (!is_set_up) {
    const char* wanted = getenv("SUBJECT_LIST");
    lists = wanted != NULL;
    lists_all = lists && strcmp(wanted, "all") == 0;
    is_set_up = 1;
  }
  if ((feeler_target(data, size).kind == FEELER_COMPLETE && lists) || lists_all) {
    putchar((int)(size >> 8));
    putchar((int)(size & 0xFF));
    fwrite(data, 1, size, stdout);
  }
  return 0;
}
