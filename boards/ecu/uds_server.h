/* A UDS server that makes its checks in the order of ISO 14229-1: service, session, least length,
 * sub-function, the sub-function's session, exact length, parameters. It has a planted bug, which
 * README.md describes. Portable C: the same code runs on the board and in simulated time. */
#ifndef BOARDS_ECU_UDS_SERVER_H
#define BOARDS_ECU_UDS_SERVER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { UDS_MAX_MESSAGE = 256, UDS_SESSION_TIMEOUT_MS = 5000 };

/* The fault memories lie in RAM, one after the other. Below UDS_RAM_START there is nothing. */
#define UDS_RAM_START 0x20000000U
#define UDS_FAULT_MEMORY 0x20100000U
#define UDS_FAULT_MEMORY_SIZE 0x100000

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

  /* The rest is private. */
  uint8_t session; /* 0 for the default */
  uint32_t last_request_ms;
  uint8_t reply[UDS_MAX_MESSAGE];
  size_t reply_size;
} uds_server;

void uds_handle(uds_server* server, const uint8_t* request, size_t size, uint32_t now_ms);

#ifdef __cplusplus
}
#endif

#endif
