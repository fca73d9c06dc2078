/* A Modbus-like request: unit 1, a function, an address and a quantity of two bytes each, and a
 * CRC-16/MODBUS. Function 15 also has a count byte and that many bytes before the CRC.
 * The bug needs the largest count with its whole payload, and no CRC. */
#include <stdlib.h>

#include "feeler/shim.h"

enum { UNIT = 1, WRITE_MANY = 15, FIXED_PART = 6, CRC_SIZE = 2, MOST_ITEMS = 2000 };
enum { ACCEPTED = 0, BAD_ADDRESS = 2, BAD_VALUE = 3 };

static unsigned crc_of(const uint8_t* data, size_t size) {
  unsigned crc = 0xFFFF;
  while (size--) {
    crc ^= *data++;
    for (int bit = 0; bit < 8; ++bit) crc = crc & 1 ? crc >> 1 ^ 0xA001 : crc >> 1;
  }
  return crc;
}

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  if (size > 0 && data[0] != UNIT) return feeler_incorrect_at(0);
  if (size < 2) return feeler_incomplete();
  const unsigned function = data[1];
  if (function != WRITE_MANY && (function == 0 || function > 6)) return feeler_incorrect_at(1);

  size_t body = FIXED_PART;
  if (function == WRITE_MANY) {
    if (size <= FIXED_PART) return feeler_incomplete();
    body += 1U + data[FIXED_PART];
    if (size < body) return feeler_incomplete();
    if (data[FIXED_PART] == UINT8_MAX) abort();
  }
  const size_t whole = body + CRC_SIZE;
  if (size < whole) return feeler_incomplete();
  if (crc_of(data, whole) != 0) return feeler_incorrect();
  if (size > whole) return feeler_incorrect_at(whole);

  const unsigned items = (unsigned)data[4] << 8 | data[5];
  unsigned answer = data[2] != 0 ? BAD_ADDRESS : ACCEPTED;
  if (items == 0 || items > MOST_ITEMS) answer = BAD_VALUE;
  return feeler_with_detail(feeler_complete(), (uint16_t)(function << 8 | answer));
}
