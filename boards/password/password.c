/* A prompt whose verdicts say nothing about a password until it is right. Only the time that the C
 * library's strcmp() takes gives it away. */
#include <string.h>

#include "feeler/shim.h"

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  char line[32];
  if (size == 0 || data[size - 1] != '\n')
    return size < sizeof line ? feeler_incomplete() : feeler_incorrect();
  if (size > sizeof line) return feeler_incorrect();
  memcpy(line, data, size - 1);
  line[size - 1] = 0;
  return strcmp(line, "xK7q_pZ2") == 0 ? feeler_complete() : feeler_incorrect();
}
