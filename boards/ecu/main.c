/* An ECU with no shim: the UDS server over ISO-TP, on a CAN bus that its UART carries as slcan. After
 * a fault it restarts without a word, as a production ECU does. */
#include "boards/can/slcan.h"
#include "boards/common/board.h"
#include "boards/ecu/uds_server.h"
#include "feeler/isotp.h"

#define MPU_CONTROL BOARD_REGISTER(0xE000ED94)
#define MPU_REGION_BASE BOARD_REGISTER(0xE000ED9C)
#define MPU_REGION_SIZE BOARD_REGISTER(0xE000EDA0)

enum { REQUEST_ID = 0x7E0, REPLY_ID = 0x7E8 };

static feeler_isotp isotp;
static uint8_t request[UDS_MAX_MESSAGE];

static void send_frame(void* user, const uint8_t* data, size_t size) {
  uint8_t line[SLCAN_LINE_SIZE];
  board_write(user, line, slcan_format(line, REPLY_ID, data, size));
}

static void send_reply(void* user, const uint8_t* reply, size_t size) {
  feeler_isotp_send(user, reply, size, board_milliseconds());
}

static uint8_t peek(void* user, uint32_t address) {
  (void)user;
  return (uint8_t)BOARD_REGISTER(address & ~3U);
}

static const feeler_isotp_config isotp_config = {
    .send = send_frame, .buffer = request, .buffer_size = sizeof request, .pad = 1, .padding = 0xAA};
static uds_server server = {.send = send_reply, .peek = peek, .user = &isotp};

static void take_byte(uint8_t byte) {
  static slcan_reader reader;
  slcan_frame frame;
  if (!slcan_read(&reader, byte, &frame) || frame.id != REQUEST_ID) return;
  uds_count_frame(&server, frame.data, frame.size);
  const size_t size = feeler_isotp_feed(&isotp, frame.data, frame.size);
  if (size) uds_handle(&server, request, size, board_milliseconds());
}

/* QEMU reads zeros from the unused 256 MiB below RAM, where a real bus would fault. */
static void forbid_memory_below_ram(void) {
  enum { REGION_0 = 0x10, NO_ACCESS_256_MIB = 27 << 1 | 1, ENABLE_OVER_DEFAULT_MAP = 5 };
  MPU_REGION_BASE = (UDS_RAM_START - 0x10000000U) | REGION_0;
  MPU_REGION_SIZE = NO_ACCESS_256_MIB;
  MPU_CONTROL = ENABLE_OVER_DEFAULT_MAP;
}

int main(void) {
  forbid_memory_below_ram();
  feeler_isotp_init(&isotp, &isotp_config);
  board_start(NULL);
  for (;;) {
    board_feed_watchdog();
    const int byte = board_read();
    if (byte >= 0) take_byte((uint8_t)byte);
    const int sent = feeler_isotp_poll(&isotp, board_milliseconds());
    if (server.wants_reset && !feeler_isotp_sending(&isotp)) board_reset();
    if (byte < 0 && !sent) board_sleep();
  }
}
