/* A UDS server that makes its checks in the order of ISO 14229-1: service, session, least length,
 * sub-function, the sub-function's session, exact length, parameters. It has planted bugs, which
 * README.md describes. Portable C: the same code runs on the board and in simulated time. */
#ifndef BOARDS_ECU_UDS_SERVER_H
#define BOARDS_ECU_UDS_SERVER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { UDS_MAX_MESSAGE = 256, UDS_SESSION_TIMEOUT_MS = 5000 };
enum { UDS_FLASH_START = 0x8000, UDS_FLASH_SIZE = 0x4000, UDS_FLASH_PAGE = 128 };

/* The fault memories lie in RAM, one after the other. Below UDS_RAM_START there is nothing. */
#define UDS_RAM_START 0x20000000U
#define UDS_FAULT_MEMORY 0x20100000U
#define UDS_FAULT_MEMORY_SIZE 0x100000

/* The key is the seed with these bits flipped. */
#define UDS_KEY_MASK 0x5EED1E55U

/* At power-up, all but the hooks is zero. */
typedef struct {
  void (*send)(void* user, const uint8_t* reply, size_t size);
  /* Reads the CPU's memory, and faults where there is none. */
  uint8_t (*peek)(void* user, uint32_t address);
  void* user;

  /* The firmware restarts once this is set and the reply has gone. */
  uint8_t wants_reset;
  /* Set by every request that would change a real ECU for good. */
  uint8_t modified;
  uint32_t erases, wrong_keys;

  /* The rest is private. */
  uint8_t session; /* 0 for the default */
  uint32_t last_request_ms;
  uint8_t has_seed, unlocked, erased;
  uint32_t seed;
  uint8_t transfer; /* the service that started it, or 0 */
  uint8_t next_block;
  uint32_t transfer_left;
  uint32_t message_left;
  uint8_t reply[UDS_MAX_MESSAGE];
  size_t reply_size;
} uds_server;

void uds_handle(uds_server* server, const uint8_t* request, size_t size, uint32_t now_ms);

/* Takes the data of each CAN frame, before the ISO-TP layer does. It keeps count of the bytes that the
 * message in progress still lacks. */
void uds_count_frame(uds_server* server, const uint8_t* data, size_t size);

#ifdef __cplusplus
}
#endif

#endif
