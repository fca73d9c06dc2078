/* A bug that no verdict leads to: every request is answered alike. `feeler fuzz --source` finds it.
 *
 * A request is a magic number, a serial number and its key, of four bytes each, and then a slot. */
#include <feeler/shim.h>

enum { SLOT_COUNT = 4, REQUEST_SIZE = 13 };

static uint32_t read_word(const uint8_t* bytes) {
  return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

static volatile uint32_t opened;

static void open_slot(uint32_t serial, uint8_t slot) {
  /* The bug: the spare slot has no door, and the firmware gives up. */
  if (slot == SLOT_COUNT) __builtin_trap();
  opened = serial + slot;
}

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  if (size >= REQUEST_SIZE && read_word(data) == 0x9E2C71D4U) {
    const uint32_t serial = read_word(data + 4);
    const uint32_t key = read_word(data + 8);
    if (serial > 1000000 && serial * 40503U + (key ^ key >> 11) == 0x5EED1234U && data[12] <= SLOT_COUNT) {
      open_slot(serial, data[12]);
    }
  }
  return feeler_incomplete();
}
