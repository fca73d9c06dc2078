/* The shim over CAN. Optional: add src/can.c and src/isotp.c to the build.
 *
 *   static feeler_can port;
 *   static const feeler_isotp_config isotp = {.send = can_send};
 *   static const feeler_shim_config config = {.write = feeler_can_write, .user = &port, ...};
 *
 *   feeler_shim_init(&shim, &config);
 *   feeler_can_init(&port, &shim, &isotp);   at start-up
 *   feeler_can_feed(&port, data, size);      with each frame on our id; safe in an interrupt
 *   feeler_can_poll(&port);                  in the main loop, in place of feeler_shim_poll()
 *
 * The shim's byte stream travels in ISO-TP messages. Requests go to the shim as their frames
 * arrive, and results leave in single frames, so the port needs neither a buffer nor a timer.
 */
#ifndef FEELER_CAN_H
#define FEELER_CAN_H

#include "feeler/isotp.h"
#include "feeler/shim.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Every field is private. */
typedef struct {
  feeler_isotp isotp;
  feeler_shim* shim;
  uint8_t fill, in_frame;
  uint8_t out[FEELER_ISOTP_MAX_FRAME];
} feeler_can;

#ifdef FEELER_SHIM_ENABLE

/* `config` must outlive the port. */
void feeler_can_init(feeler_can* port, feeler_shim* shim, const feeler_isotp_config* config);
void feeler_can_feed(feeler_can* port, const uint8_t* data, size_t size);
/* Returns 0 if there was nothing to do, so the CPU may sleep. */
int feeler_can_poll(feeler_can* port);
/* The shim's `write`, with the port as its `user`. */
void feeler_can_write(void* user, const uint8_t* bytes, size_t size);

#else

static inline void feeler_can_init(feeler_can* port, feeler_shim* shim, const feeler_isotp_config* config) {
  (void)port, (void)shim, (void)config;
}
static inline void feeler_can_feed(feeler_can* port, const uint8_t* data, size_t size) {
  (void)port, (void)data, (void)size;
}
static inline int feeler_can_poll(feeler_can* port) {
  (void)port;
  return 0;
}
static inline void feeler_can_write(void* user, const uint8_t* bytes, size_t size) {
  (void)user, (void)bytes, (void)size;
}

#endif

#ifdef __cplusplus
}
#endif

#endif
