/* An MQTT-like packet: a type in the first byte's high half, a length with seven bits in each byte, and
 * a body. The verdict says nothing of the type until the length is there, nor of the body until all of
 * it is. Five types can be valid, and the detail is the type. */
#include "feeler/shim.h"

enum { PUBLISH = 3, MOST_LENGTH_BYTES = 4 };

static int is_valid(unsigned type, const uint8_t* body, uint32_t size) {
  if (type == 13) return size == 0;
  if (type == 2) return size == 2 && body[0] <= 1 && body[1] == 0;
  if (type == PUBLISH) return size >= 4 && 2U + (body[0] << 8 | body[1]) <= size;
  if (type == 4) return size == 2 && body[0] == 0x5A && body[1] == 0x21;
  return type == 9 && size >= 3 && body[0] == 0xB4 && body[1] == 0x42;
}

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  size_t header = 1;
  uint32_t length = 0;
  do {
    if (header > MOST_LENGTH_BYTES) return feeler_incorrect();
    if (header >= size) return feeler_incomplete();
    length |= (uint32_t)(data[header] & 0x7F) << 7 * (header - 1);
  } while (data[header++] & 0x80);

  const unsigned type = data[0] >> 4, flags = data[0] & 0x0F;
  if (type == 0 || type == 15 || (flags != 0 && type != PUBLISH)) return feeler_incorrect();
  if (size < header + length) return feeler_incomplete();
  if (size > header + length) return feeler_incorrect_at(header + length);
  const int valid = is_valid(type, data + header, length);
  return feeler_with_detail(valid ? feeler_complete() : feeler_incorrect(), (uint16_t)type);
}
