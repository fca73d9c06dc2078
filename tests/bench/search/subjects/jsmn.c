/* jsmn in strict mode. */
#define JSMN_HEADER
#include <jsmn.h>

#include "feeler/shim.h"

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  jsmn_parser parser;
  jsmntok_t tokens[64];
  jsmn_init(&parser);
  const int count = jsmn_parse(&parser, (const char*)data, size, tokens, 64);
  if (count > 0) return feeler_complete();
  const int open = count == 0 || count == JSMN_ERROR_PART;
  return feeler_with_detail(open ? feeler_incomplete() : feeler_incorrect_at(parser.pos), (uint16_t)-count);
}
