/* jsmn behind a handshake of four messages, each of which is the byte 0xC0 and the number of its step. */
#define feeler_target parse_json
#include "../../search/subjects/jsmn.c"
#undef feeler_target

enum { HANDSHAKE = 0xC0, STEPS = 4 };

static unsigned done;

void feeler_reset(void) { done = 0; }

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  if (size == 0 || data[0] != HANDSHAKE) return done == STEPS ? parse_json(data, size) : feeler_blocked();
  if (size == 1) return feeler_incomplete();
  if (size > 2 || data[1] >= STEPS) return feeler_incorrect();
  if (data[1] != done) return feeler_blocked();
  ++done;
  return feeler_with_detail(feeler_complete(), done);
}
