/* An adapter for a parser that takes one byte at a time. Replace the receiver with yours.
 * If yours takes a whole buffer, start from adapter.c instead. */
#include "feeler/shim.h"

/* ---- A stand-in for your parser. It reads frames: 0x7E, a length of 1 to 8, the payload, 0x7F. ---- */

enum { RECEIVE_MORE, RECEIVE_DONE, RECEIVE_ERROR };
enum { WANT_START, WANT_LENGTH, WANT_PAYLOAD, WANT_END };

typedef struct {
  uint8_t state, left;
} receiver;

static int receive_byte(receiver* parser, uint8_t byte) {
  switch (parser->state) {
    case WANT_START:
      parser->state = WANT_LENGTH;
      return byte == 0x7E ? RECEIVE_MORE : RECEIVE_ERROR;
    case WANT_LENGTH:
      parser->state = WANT_PAYLOAD;
      parser->left = byte;
      return byte >= 1 && byte <= 8 ? RECEIVE_MORE : RECEIVE_ERROR;
    case WANT_PAYLOAD:
      if (--parser->left == 0) parser->state = WANT_END;
      return RECEIVE_MORE;
    default:
      return byte == 0x7F ? RECEIVE_DONE : RECEIVE_ERROR;
  }
}

/* ---- The adapter ---- */

/* Call only the parser: leave out whatever writes flash, moves a motor or opens a valve. */
feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  /* Every input starts from a fresh parser. If yours keeps its state in globals, clear them here. */
  receiver parser = {WANT_START, 0};
  size_t at;

  for (at = 0; at < size; ++at) {
    const int status = receive_byte(&parser, data[at]);
    /* Stop at the first error, even if the parser would skip it and look for the next frame. */
    if (status == RECEIVE_ERROR) return feeler_incorrect_at(at);
    if (status == RECEIVE_DONE) return at + 1 == size ? feeler_complete() : feeler_incorrect_at(at + 1);
  }
  /* The parser's state is optional, and helps the search to tell places apart. */
  return feeler_with_detail(feeler_incomplete(), parser.state);
}
