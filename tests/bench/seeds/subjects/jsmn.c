#define JSMN_STRICT
#include <jsmn.h>

#include "subject.h"

uint32_t subject(const uint8_t* data, size_t size) {
  jsmn_parser parser;
  jsmntok_t tokens[64];
  jsmn_init(&parser);
  const int count = jsmn_parse(&parser, (const char*)data, size, tokens, 64);
  uint32_t digest = count;
  for (int i = 0; i < count; ++i) add_bytes(&digest, &tokens[i], sizeof tokens[i]);
  return digest;
}
