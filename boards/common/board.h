/* What every board gives its firmware. */
#ifndef BOARD_H
#define BOARD_H

#include "feeler/shim.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
#define BOARD_REGISTER(address) (*(volatile uint32_t*)(address))

/* Starts the UART, the timer and the watchdog. `receive` gets each byte that arrives, in an interrupt
 * or from board_sleep(). If it is null, bytes wait for board_read(). */
void board_start(void (*receive)(uint8_t byte));

/* The next received byte, or -1. */
int board_read(void);

/* Has the form of the shim's `write`; `user` is ignored. */
void board_write(void* user, const uint8_t* bytes, size_t size);

static inline void board_print(const char* text) {
  for (; *text; ++text) board_write(NULL, (const uint8_t*)text, 1); /* NOLINT(modernize-use-nullptr): C */
}

/* Waits for a byte or a timer tick. Returns at once if a byte has come since the last call. */
void board_sleep(void);

/* Where there is a watchdog, it reports a hang after 200 ms with no call of this or board_sleep(). */
void board_feed_watchdog(void);

/* In RAM that survives a reset. The board's fault handlers write to it. */
volatile feeler_record* board_record(void);

/* Only on the Cortex-M boards. The time wraps at 32 bits; a timer tick comes every 10 ms. */
uint32_t board_milliseconds(void);
__attribute__((noreturn)) void board_reset(void);

#ifdef __cplusplus
}
#endif

#endif
