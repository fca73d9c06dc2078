/* The main loop of every board: the shim around whichever adapter is linked in. */
#include "boards/common/board.h"
#include "feeler/cycles.h"

/* Null unless the adapter defines them. */
#pragma weak feeler_reset
#pragma weak feeler_fix_up
#pragma weak feeler_reply

/* An image with a stateful target sets aside this many bytes for a case's earlier messages. */
#ifndef BOARD_SETUP_SIZE
#define BOARD_SETUP_SIZE 0
#endif

static uint8_t memory[FEELER_SHIM_MEMORY(BOARD_MAX_INPUT + BOARD_SETUP_SIZE, BOARD_IN_FLIGHT)];
#ifdef FEELER_SHIM_ASSIST
static uint8_t assist_memory[4 * BOARD_MAX_INPUT];
#endif
static feeler_shim shim;
static feeler_shim_config config = {
    .write = board_write,
    .memory = memory,
    .memory_size = sizeof memory,
    .in_flight = BOARD_IN_FLIGHT,
    .identity = BOARD_IDENTITY,
    .reset = feeler_reset,
    .fix_up = feeler_fix_up,
    .stateful = BOARD_SETUP_SIZE != 0,
    .setup_size = BOARD_SETUP_SIZE,
    .reply = feeler_reply,
#ifdef FEELER_SHIM_ASSIST
    .assist_memory = assist_memory,
    .assist_memory_size = sizeof assist_memory,
#endif
};

static void receive(uint8_t byte) { feeler_shim_feed(&shim, &byte, 1); }

int main(void) {
  config.record = board_record();
  config.cycles = feeler_cycles_start();
  feeler_shim_init(&shim, &config);
  board_start(receive);
  board_print(BOARD_IDENTITY " is up\r\n");
  for (;;) {
    board_feed_watchdog();
    if (!feeler_shim_poll(&shim)) board_sleep();
  }
}
