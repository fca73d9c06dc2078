/* cJSON on a buffer with a length and no NUL, as a packet's payload is. */
#include <cJSON.h>

#include "feeler/shim.h"

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  const char *text = (const char*)data, *end = text;
  cJSON* value = cJSON_ParseWithLengthOpts(text, size, &end, 0);
  const size_t good = (size_t)(end - text);
  cJSON_Delete(value);
  if (value) return good < size ? feeler_incorrect_at(good) : feeler_complete();
  return good + 1 >= size ? feeler_incomplete() : feeler_incorrect_at(good);
}
