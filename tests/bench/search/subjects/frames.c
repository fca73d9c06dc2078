/* A binary protocol: A5 5A, the payload's length, the payload, and a CRC-16/CCITT-FALSE of the length
 * and the payload, high byte first. As in a real receiver, the payload is read only once the CRC fits. */
#include "feeler/shim.h"

enum { HEADER = 3, CRC_SIZE = 2, MOST_PAYLOAD = 48, REGISTERS = 24 };
enum { OK, BAD_CRC, BAD_COMMAND, BAD_SIZE, BAD_VALUE };

static volatile unsigned device[8];

static unsigned crc_of(const uint8_t* data, size_t size) {
  unsigned crc = 0xFFFF;
  while (size--) {
    unsigned x = (crc >> 8 ^ *data++) & 0xFF;
    x ^= x >> 4;
    crc = (crc << 8 ^ x << 12 ^ x << 5 ^ x) & 0xFFFF;
  }
  return crc;
}

static int read_registers(const uint8_t* in, size_t size) {
  if (size != 2) return BAD_SIZE;
  if (in[1] == 0 || in[0] + in[1] > REGISTERS) return BAD_VALUE;
  for (unsigned i = in[0]; i < in[0] + in[1]; ++i) {
    if (i < 4) device[0] = i;
    if (i == REGISTERS - 1) device[1] = i;
  }
  return OK;
}

static int write_registers(const uint8_t* in, size_t size) {
  if (size < 3 || size % 2 == 0) return BAD_SIZE;
  if (in[0] + size / 2 > REGISTERS) return BAD_VALUE;
  for (size_t i = 1; i < size; i += 2) {
    const unsigned value = (unsigned)in[i] << 8 | in[i + 1];
    if (value == 0) device[0] = 0;
    if (value >= 0x8000) device[1] = value;
    if (value == 0xFFFF) device[2] = 1;
  }
  return OK;
}

static int set_clock(const uint8_t* in, size_t size) {
  if (size != 4) return BAD_SIZE;
  if (in[0] < 1 || in[0] > 12 || in[1] < 1 || in[1] > 31 || in[2] > 23 || in[3] > 59) return BAD_VALUE;
  if (in[0] == 2 && in[1] > 29) return BAD_VALUE;
  if (in[0] == 2 && in[1] == 29) device[3] = 1;
  if (in[2] >= 12) device[4] = 1;
  return OK;
}

static int set_option(unsigned tag, const uint8_t* value, size_t size) {
  switch (tag) {
    case 0:
      return OK;
    case 1:
      if (size != 1 || value[0] > 3) return BAD_VALUE;
      if (value[0] == 3) device[5] = 1;
      return OK;
    case 2:
      if (size != 2) return BAD_VALUE;
      if (value[0] & 0x80) device[6] = value[1];
      return OK;
    case 7:
      for (size_t i = 0; i < size; ++i) {
        if (value[i] < ' ' || value[i] > '~') return BAD_VALUE;
      }
      if (size > 8) device[7] = 1;
      return OK;
    default:
      return tag & 0x80 ? OK : BAD_VALUE;
  }
}

/* Options are a tag, a length and a value. */
static int configure(const uint8_t* in, size_t size) {
  while (size) {
    if (size < 2 || in[1] > size - 2) return BAD_SIZE;
    const int error = set_option(in[0], in + 2, in[1]);
    if (error) return error;
    size -= 2U + in[1];
    in += 2U + in[1];
  }
  return OK;
}

static int run(const uint8_t* in, size_t size, int nested) {
  if (size == 0) return BAD_SIZE;
  switch (in[0]) {
    case 0x01:
      return size == 1 ? OK : BAD_SIZE;
    case 0x03:
      return read_registers(in + 1, size - 1);
    case 0x10:
      return write_registers(in + 1, size - 1);
    case 0x21:
      return set_clock(in + 1, size - 1);
    case 0x42:
      return configure(in + 1, size - 1);
    case 0x55: /* echo */
      if (size > 16) device[0] = in[16];
      return OK;
    case 0x7E: /* for another node: its address, and a command */
      if (nested || size < 2 || in[1] == 0) return BAD_VALUE;
      if (in[1] == 0xFF) device[1] = 0;
      return run(in + 2, size - 2, 1);
    default:
      return BAD_COMMAND;
  }
}

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  if (size > 0 && data[0] != 0xA5) return feeler_incorrect_at(0);
  if (size > 1 && data[1] != 0x5A) return feeler_incorrect_at(1);
  if (size < HEADER) return feeler_incomplete();
  if (data[2] == 0 || data[2] > MOST_PAYLOAD) return feeler_incorrect_at(2);
  const size_t end = (size_t)HEADER + data[2];
  if (size < end + CRC_SIZE) return feeler_incomplete();
  if (size > end + CRC_SIZE) return feeler_incorrect_at(end + CRC_SIZE);
  if (crc_of(data + 2, end - 2) != ((unsigned)data[end] << 8 | data[end + 1])) {
    return feeler_with_detail(feeler_incorrect_at(end), BAD_CRC);
  }
  const int error = run(data + HEADER, data[2], 0);
  return error ? feeler_with_detail(feeler_incorrect_at(HEADER), (uint16_t)error) : feeler_complete();
}
