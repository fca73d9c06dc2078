/* A mailbox in RAM, through which a debug probe reaches the shim. It takes the place of a UART.
 *
 *   config.write = feeler_mailbox_write;
 *   config.in_flight = 16;
 *
 *   feeler_mailbox_init();            at start-up, before feeler_shim_init()
 *   feeler_mailbox_poll(&shim);       in the main loop, in place of feeler_shim_feed() and _poll()
 *
 * No interrupt announces a request, so the main loop must not sleep for long. On a chip with a data
 * cache, put the mailbox in uncached RAM with -DFEELER_MAILBOX_SECTION='"NAME"'.
 */
#ifndef FEELER_MAILBOX_H
#define FEELER_MAILBOX_H

#include "feeler/shim.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Bytes in each direction: a multiple of 4, from 64 to 16,384. */
#ifndef FEELER_MAILBOX_SIZE
#define FEELER_MAILBOX_SIZE 512
#endif

#define FEELER_MAILBOX_MAGIC 0x58424D46UL

/* The words between the two buffers. Each has one writer, so neither side needs a lock. */
enum {
  FEELER_MAILBOX_POSTED, /* by the host: a count of its writes << 16 | the bytes at the end of `in` */
  FEELER_MAILBOX_READ,   /* by the host: how many bytes it has read from `out`, modulo 65,536 */
  FEELER_MAILBOX_CHECK,  /* the magic number */
  FEELER_MAILBOX_STATUS, /* the count of the last write that was taken << 16 | a state */
  FEELER_MAILBOX_SENT,   /* how many bytes came before out[0] << 16 | the bytes in `out` */
  FEELER_MAILBOX_WORDS
};

enum { FEELER_MAILBOX_IDLE, FEELER_MAILBOX_BUSY, FEELER_MAILBOX_STOPPED };

/* A probe's packets are slow, and it moves memory in rising order. So one read fetches the words and then
 * the output, and one write leaves the input and then the words that announce it. */
typedef struct {
  uint32_t magic, size;
  uint8_t in[FEELER_MAILBOX_SIZE];
  uint32_t word[FEELER_MAILBOX_WORDS];
  uint8_t out[FEELER_MAILBOX_SIZE];
} feeler_mailbox_memory;

#ifdef FEELER_SHIM_ENABLE

/* The host finds it by this name in the ELF file. */
extern volatile feeler_mailbox_memory feeler_mailbox;

void feeler_mailbox_init(void);

/* The shim's `write`. While the mailbox is full it waits for the host, and calls feeler_mailbox_wait(). */
void feeler_mailbox_write(void* user, const uint8_t* bytes, size_t size);

/* Does nothing, unless the firmware defines it, for example to feed a watchdog. */
void feeler_mailbox_wait(void);

/* Feeds the shim what the host has left, and polls it. Returns 0 if there was nothing to do. */
int feeler_mailbox_poll(feeler_shim* shim);

#endif

#ifdef __cplusplus
}
#endif

#endif
