/* Arm's MPS2 with the AN385 image: a Cortex-M3 with a CMSDK UART and watchdog. */
#include "boards/common/cortex_m.h"

#define UART_DATA BOARD_REGISTER(0x40004000)
#define UART_STATE BOARD_REGISTER(0x40004004)
#define UART_CONTROL BOARD_REGISTER(0x40004008)
#define UART_CLEAR BOARD_REGISTER(0x4000400C)
#define UART_DIVIDER BOARD_REGISTER(0x40004010)
#define WATCHDOG_LOAD BOARD_REGISTER(0x40008000)
#define WATCHDOG_CONTROL BOARD_REGISTER(0x40008008)

enum { CLOCK_HZ = 25000000, BAUD = 115200, UART_INTERRUPT = 0 };
enum { TX = 1, RX = 2, RX_INTERRUPT = 8 };
enum { WATCHDOG_NMI = 1, WATCHDOG_RESET = 2, WATCHDOG_CYCLES = CLOCK_HZ / 5 };

static void (*receiver)(uint8_t byte);

void board_start(void (*receive)(uint8_t byte)) {
  receiver = receive;
  UART_DIVIDER = CLOCK_HZ / BAUD;
  UART_CONTROL = TX | RX | RX_INTERRUPT;
  /* After a reset QEMU delivers nothing until the data register has been read. */
  (void)UART_DATA;
  board_feed_watchdog();
  WATCHDOG_CONTROL = WATCHDOG_NMI | WATCHDOG_RESET;
  cortex_m_start(CLOCK_HZ, UART_INTERRUPT);
}

int board_read(void) { return UART_STATE & RX ? (int)(UART_DATA & 0xFF) : -1; }

void board_uart_interrupt(void) {
  UART_CLEAR = RX;
  for (int byte; receiver && (byte = board_read()) >= 0;) receiver((uint8_t)byte);
}

void board_write(void* user, const uint8_t* bytes, size_t size) {
  (void)user;
  while (size--) {
    /* A host that is slow to read is no hang. */
    while (UART_STATE & TX) board_feed_watchdog();
    UART_DATA = *bytes++;
  }
}

void board_feed_watchdog(void) { WATCHDOG_LOAD = WATCHDOG_CYCLES; }

void board_sleep(void) {
  /* While the CPU sleeps, emulated time follows the PC's, and leaps if the PC is busy. */
  WATCHDOG_LOAD = UINT32_MAX;
  cortex_m_sleep();
  board_feed_watchdog();
}
