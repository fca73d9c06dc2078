/* Makes a UART look like a slcan adapter with this firmware on its bus, since no emulated board's
 * CAN controller reaches the outside. Classic frames with 11-bit ids only. */
#ifndef BOARDS_CAN_SLCAN_H
#define BOARDS_CAN_SLCAN_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint16_t id;
  uint8_t size;
  uint8_t data[8];
} slcan_frame;

enum { SLCAN_LINE_SIZE = 22 }; /* "t", id, size, data, CR */

/* Starts as zeros. */
typedef struct {
  uint8_t fill;
  uint8_t line[SLCAN_LINE_SIZE];
} slcan_reader;

/* Takes one byte from the UART. Returns 1 if that completes a frame, and fills it in. The
 * adapter's own commands are passed over, as on adapters that never acknowledge them. */
int slcan_read(slcan_reader* reader, uint8_t byte, slcan_frame* frame);

/* Writes the line for a frame of up to 8 bytes, and returns its size. */
size_t slcan_format(uint8_t line[SLCAN_LINE_SIZE], uint16_t id, const uint8_t* data, size_t size);

#endif
