/* A serial bootloader with planted bugs, each several messages deep. README.md has its protocol. */
#ifndef BOOTLOADER_H
#define BOOTLOADER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  BOOTLOADER_OK,
  BOOTLOADER_TOO_SHORT,
  BOOTLOADER_TOO_LONG,
  BOOTLOADER_UNKNOWN_COMMAND,
  BOOTLOADER_WRONG_STATE,
  BOOTLOADER_OUT_OF_RANGE,
  BOOTLOADER_WRONG_TOKEN,
  BOOTLOADER_WRONG_BLOCK
} bootloader_status;

enum { BOOTLOADER_LONGEST_REPLY = 8 };

typedef struct {
  uint8_t bytes[BOOTLOADER_LONGEST_REPLY];
  size_t size;
} bootloader_reply;

void bootloader_start(void);
bootloader_status bootloader_handle(const uint8_t* message, size_t size, bootloader_reply* reply);

#ifdef __cplusplus
}
#endif

#endif
