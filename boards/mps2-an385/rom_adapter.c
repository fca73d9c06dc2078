/* The adapter for the ROM, which takes a JSON array or object, or else a command. */
#define JSMN_HEADER
#include <jsmn.h>

#include "boards/targets/commands_verdict.h"

enum { MAX_TOKENS = 32 };

__attribute__((constructor)) static void start_rom(void) { commands_init(); }

static feeler_verdict json_verdict(const uint8_t* data, size_t size) {
  jsmn_parser parser;
  jsmntok_t tokens[MAX_TOKENS];
  jsmn_init(&parser);
  const int result = jsmn_parse(&parser, (const char*)data, size, tokens, MAX_TOKENS);

  /* jsmn would read on into a second document. */
  const int end = tokens[0].end;
  if (end >= 0) return (size_t)end == size ? feeler_complete() : feeler_incorrect_at((size_t)end);
  if (result != JSMN_ERROR_PART) return feeler_incorrect_at(parser.pos);

  /* It asks for more even when no more could help: after a NUL, where it stops reading, and in a
   * token that it will have no room for. */
  for (size_t at = 0; at < size; ++at) {
    if (data[at] == 0) return feeler_incorrect_at(at);
  }
  if (parser.toknext == MAX_TOKENS && parser.pos < size) return feeler_incorrect_at(parser.pos);
  return feeler_incomplete();
}

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  const int is_json = size > 0 && (data[0] == '{' || data[0] == '[');
  return is_json ? json_verdict(data, size) : commands_verdict(data, size);
}
