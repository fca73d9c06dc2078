#include <cJSON.h>

#include "subject.h"

uint32_t subject(const uint8_t* data, size_t size) {
  const char* end = (const char*)data;
  cJSON* value = cJSON_ParseWithLengthOpts((const char*)data, size, &end, 0);
  uint32_t digest = end - (const char*)data;
  char* printed = cJSON_Print(value);
  add_text(&digest, printed);
  cJSON_free(printed);
  cJSON_Delete(value);
  return digest;
}
