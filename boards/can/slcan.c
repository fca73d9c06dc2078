#include "boards/can/slcan.h"

enum { HEADER_SIZE = 5 };

/* Negative unless all are digits. */
static int read_hex(const uint8_t* text, size_t digits) {
  int value = 0;
  for (; digits; --digits, ++text) {
    const int letter = *text | 0x20;
    if (*text >= '0' && *text <= '9') {
      value = value * 16 + (*text - '0');
    } else if (letter >= 'a' && letter <= 'f') {
      value = value * 16 + (letter - 'a' + 10);
    } else {
      return -1;
    }
  }
  return value;
}

static int parse(const uint8_t* line, size_t size, slcan_frame* frame) {
  if (size < HEADER_SIZE || line[0] != 't') return 0;
  const int id = read_hex(line + 1, 3), count = read_hex(line + 4, 1);
  if (id < 0 || count < 0 || count > 8 || size != HEADER_SIZE + 2 * (size_t)count) return 0;
  for (int i = 0; i < count; ++i) {
    const int byte = read_hex(line + HEADER_SIZE + 2 * i, 2);
    if (byte < 0) return 0;
    frame->data[i] = (uint8_t)byte;
  }
  frame->id = (uint16_t)id;
  frame->size = (uint8_t)count;
  return 1;
}

int slcan_read(slcan_reader* reader, uint8_t byte, slcan_frame* frame) {
  if (byte != '\r') {
    /* A line that fills the buffer is longer than any frame, and so fails to parse. */
    if (reader->fill < SLCAN_LINE_SIZE) reader->line[reader->fill++] = byte;
    return 0;
  }
  const size_t size = reader->fill;
  reader->fill = 0;
  return parse(reader->line, size, frame);
}

static uint8_t* write_hex(uint8_t* out, unsigned value, unsigned digits) {
  while (digits--) *out++ = (uint8_t)"0123456789ABCDEF"[value >> 4 * digits & 0xFU];
  return out;
}

size_t slcan_format(uint8_t line[SLCAN_LINE_SIZE], uint16_t id, const uint8_t* data, size_t size) {
  uint8_t* out = line;
  *out++ = 't';
  out = write_hex(write_hex(out, id, 3), (unsigned)size, 1);
  while (size--) out = write_hex(out, *data++, 2);
  *out++ = '\r';
  return (size_t)(out - line);
}
