/* Sofia-SIP's STUN parser. The input is one datagram, in a buffer of its own as the library has it. */
#include <sofia-sip/stun_common.h>
#include <stdlib.h>
#include <string.h>

#include "feeler/shim.h"

enum { HEADER_SIZE = 20 };

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  stun_msg_t message;
  if (size < HEADER_SIZE) return feeler_incomplete();
  memset(&message, 0, sizeof message);
  message.enc_buf.data = memcpy(malloc(size), data, size);
  message.enc_buf.size = (unsigned)size;
  const int failed = stun_parse_message(&message) < 0;
  stun_free_message(&message);
  return failed ? feeler_incorrect() : feeler_complete();
}
