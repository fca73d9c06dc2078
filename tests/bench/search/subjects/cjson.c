/* cJSON says only where it stopped. That is often the start of the value that it could not read. */
#include <cJSON.h>
#include <string.h>

#include "feeler/shim.h"

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  char text[1024];
  const char* end = text;
  if (size >= sizeof text) return feeler_incorrect();
  memcpy(text, data, size);
  text[size] = 0;
  cJSON* value = cJSON_ParseWithLengthOpts(text, size + 1, &end, 1);
  const size_t good = (size_t)(end - text);
  cJSON_Delete(value);
  if (value) return feeler_complete();
  return good >= size ? feeler_incomplete() : feeler_incorrect_at(good);
}
