/* The shim on a CAN bus, for which slcan on the UART stands in. On a real board, receive() is the
 * CAN controller's interrupt, and send_frame() fills its mailbox. */
#include "boards/can/slcan.h"
#include "boards/common/board.h"
#include "feeler/can.h"

#pragma weak feeler_reset

enum { REQUEST_ID = 0x600, REPLY_ID = 0x608 };

static void send_frame(void* user, const uint8_t* data, size_t size) {
  uint8_t line[SLCAN_LINE_SIZE];
  board_write(user, line, slcan_format(line, REPLY_ID, data, size));
}

static uint8_t memory[FEELER_SHIM_MEMORY(BOARD_MAX_INPUT, BOARD_IN_FLIGHT)];
static feeler_shim shim;
static feeler_can port;
static const feeler_isotp_config isotp = {.send = send_frame};
static feeler_shim_config config = {
    .write = feeler_can_write,
    .user = &port,
    .memory = memory,
    .memory_size = sizeof memory,
    .in_flight = BOARD_IN_FLIGHT,
    .identity = BOARD_IDENTITY,
    .reset = feeler_reset,
};

static void receive(uint8_t byte) {
  static slcan_reader reader;
  slcan_frame frame;
  if (slcan_read(&reader, byte, &frame) && frame.id == REQUEST_ID)
    feeler_can_feed(&port, frame.data, frame.size);
}

int main(void) {
  config.record = board_record();
  feeler_shim_init(&shim, &config);
  feeler_can_init(&port, &shim, &isotp);
  board_start(receive);
  for (;;) {
    board_feed_watchdog();
    if (!feeler_can_poll(&port)) board_sleep();
  }
}
