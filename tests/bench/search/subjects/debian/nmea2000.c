/* gpsd's NMEA 2000 driver. An input is one reassembled message: three bytes of parameter group number,
 * and its data. The driver's tables are static, so its source is included. */
#include "drivers/driver_nmea2000.c"
#include "feeler/shim.h"

enum { PGN_SIZE = 3, MOST_DATA = 255 };

int libgps_debuglevel;
void gpsd_log(const int level, const struct gpsd_errout_t* errout, const char* format, ...) {}

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  static struct gps_context_t context = {.errout.debug = LOG_ERROR - 1};
  static struct gps_device_t session;
  PGN* const lists[] = {gpspgn, aispgn, pwrpgn, navpgn};
  if (size > 0 && data[0] > 1) return feeler_incorrect_at(0); /* the number has 17 bits */
  if (size < PGN_SIZE) return feeler_incomplete();

  PGN* known = NULL;
  for (size_t i = 0; i < 4 && !known; ++i)
    known = search_pgnlist(data[0] << 16 | data[1] << 8 | data[2], lists[i]);
  if (!known) return feeler_incorrect();
  const size_t most = known->fast ? MOST_DATA : CAN_MAX_DLEN;
  if (size - PGN_SIZE > most) return feeler_incorrect_at(PGN_SIZE + most);

  session.context = &context;
  memset(session.lexer.outbuffer, 0, MOST_DATA);
  memcpy(session.lexer.outbuffer, data + PGN_SIZE, size - PGN_SIZE);
  session.lexer.outbuflen = size - PGN_SIZE;
  session.driver.nmea2000.workpgn = known;
  const gps_mask_t changed = nmea2000_parse_input(&session);
  return feeler_with_reply(feeler_complete(), &changed, sizeof changed);
}
