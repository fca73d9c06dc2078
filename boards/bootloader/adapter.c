/* The adapter of a stateful target: one message for each call, a reset, and the reply's bytes. */
#include <feeler/shim.h>
#include <string.h>

#include "bootloader.h"

static bootloader_reply reply;

void feeler_reset(void) { bootloader_start(); }

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  const bootloader_status status = bootloader_handle(data, size, &reply);
  if (status == BOOTLOADER_OK) return feeler_complete();
  if (status == BOOTLOADER_TOO_SHORT) return feeler_incomplete();
  return feeler_with_detail(status == BOOTLOADER_WRONG_STATE ? feeler_blocked() : feeler_incorrect(), status);
}

size_t feeler_reply(uint8_t* bytes, size_t capacity) {
  const size_t size = reply.size < capacity ? reply.size : capacity;
  memcpy(bytes, reply.bytes, size);
  return size;
}
