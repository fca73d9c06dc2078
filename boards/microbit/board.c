/* The micro:bit's nRF51, a Cortex-M0, as QEMU has it: with SysTick, and with no watchdog. */
#include "boards/common/cortex_m.h"

#define UART_START_RX BOARD_REGISTER(0x40002000)
#define UART_START_TX BOARD_REGISTER(0x40002008)
#define UART_RX_READY BOARD_REGISTER(0x40002108)
#define UART_TX_READY BOARD_REGISTER(0x4000211C)
#define UART_INTERRUPTS BOARD_REGISTER(0x40002304)
#define UART_ENABLE BOARD_REGISTER(0x40002500)
#define UART_RX BOARD_REGISTER(0x40002518)
#define UART_TX BOARD_REGISTER(0x4000251C)

enum { CLOCK_HZ = 16000000, UART_INTERRUPT = 2, ENABLED = 4, ON_RX_READY = 4 };

static void (*receiver)(uint8_t byte);

void board_start(void (*receive)(uint8_t byte)) {
  receiver = receive;
  UART_ENABLE = ENABLED;
  UART_START_TX = 1;
  UART_START_RX = 1;
  /* The interrupt lasts until the byte is read, so polling goes without it. */
  if (receive) UART_INTERRUPTS = ON_RX_READY;
  cortex_m_start(CLOCK_HZ, UART_INTERRUPT);
}

int board_read(void) {
  if (!UART_RX_READY) return -1;
  UART_RX_READY = 0;
  return (int)(UART_RX & 0xFF);
}

void board_uart_interrupt(void) {
  for (int byte; (byte = board_read()) >= 0;) receiver((uint8_t)byte);
}

void board_write(void* user, const uint8_t* bytes, size_t size) {
  (void)user;
  while (size--) {
    UART_TX_READY = 0;
    UART_TX = *bytes++;
    while (!UART_TX_READY) continue;
  }
}

void board_feed_watchdog(void) {}

void board_sleep(void) { cortex_m_sleep(); }
