/* gpsd's packet lexer, which tells some twenty receivers' protocols apart and tests their checksums. It
 * drops the bytes that it cannot use, so an input is incorrect if some have gone. */
#include <gpsd_config.h>
/* After its configuration. */
#include <gpsd.h>
#include <string.h>

#include "feeler/shim.h"

void errout_reset(struct gpsd_errout_t* errout) { errout->debug = LOG_ERROR - 1; }
void gpsd_log(const int level, const struct gpsd_errout_t* errout, const char* format, ...) {}
const char* gpsd_packetdump(char* text, size_t room, char* packet, size_t size) { return ""; }

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  static struct gps_lexer_t lexer;
  lexer_init(&lexer);
  memset(lexer.inbuffer, 0, 2 * size);
  memcpy(lexer.inbuffer, data, size);
  lexer.inbuflen = size;
  lexer.outbuflen = 0;
  packet_parse(&lexer);
  if (lexer.outbuflen == 0) return lexer.inbuflen == size ? feeler_incomplete() : feeler_incorrect();
  const int whole = lexer.type != BAD_PACKET && lexer.outbuflen == size;
  return feeler_with_detail(whole ? feeler_complete() : feeler_incorrect(), (uint16_t)lexer.type);
}
