/* An adapter for a parser that takes a whole buffer. Replace parse_setting() with a call to yours.
 * If yours takes one byte at a time, start from adapter_bytewise.c instead. */
#include "feeler/shim.h"

/* ---- A stand-in for your parser. It reads settings such as "speed=42;". ---- */

enum { PARSE_OK, PARSE_BAD_NAME, PARSE_BAD_VALUE };

static int parse_setting(const uint8_t* text, size_t size, size_t* stopped_at) {
  size_t at = 0, value_at;
  while (at < size && text[at] >= 'a' && text[at] <= 'z') ++at;
  *stopped_at = at;
  if (at == 0 || at == size || text[at] != '=') return PARSE_BAD_NAME;
  value_at = ++at;
  while (at < size && text[at] >= '0' && text[at] <= '9') ++at;
  *stopped_at = at;
  if (at == value_at || at == size || text[at] != ';') return PARSE_BAD_VALUE;
  *stopped_at = at + 1;
  return PARSE_OK;
}

/* ---- The adapter ---- */

/* `data` is a copy that the parser may overwrite. No NUL follows it unless you ask the shim for one.
 * Call only the parser: leave out whatever writes flash, moves a motor or opens a valve. */
feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  size_t stopped_at;
  const int error = parse_setting(data, size, &stopped_at);

  /* It stopped early: at a bad byte, or with bytes left over after a whole message. */
  if (stopped_at < size) return feeler_with_detail(feeler_incorrect_at(stopped_at), (uint16_t)error);
  /* An error at the very end only means that the input ran out. */
  return error == PARSE_OK ? feeler_complete() : feeler_with_detail(feeler_incomplete(), (uint16_t)error);
}
