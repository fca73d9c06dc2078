/* QEMU's "virt" machine with a 32-bit RISC-V CPU. Its 16550 UART is polled, and it has no watchdog. */
#include "boards/common/board.h"

/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
#define UART(offset) (*(volatile uint8_t*)(0x10000000 + (offset)))
#define UART_DATA UART(0)
#define UART_INTERRUPTS UART(1)
#define UART_FIFO UART(2)
#define UART_STATUS UART(5)
#define PLIC_UART_PRIORITY BOARD_REGISTER(0x0C000000 + 4 * UART_INTERRUPT)
#define PLIC_ENABLE BOARD_REGISTER(0x0C002000)
#define PLIC_CLAIM BOARD_REGISTER(0x0C200004)
#define POWER_CONTROL BOARD_REGISTER(0x00100000)

enum { UART_INTERRUPT = 10, ON_RX = 1, FIFO_TRIGGER_1 = 1, RX_READY = 1, TX_EMPTY = 0x20 };
enum { EXTERNAL_INTERRUPTS = 1 << 11, RESET = 0x7777 };

__attribute__((section(".noinit"))) static volatile feeler_record record;
static void (*receiver)(uint8_t byte);

__attribute__((naked, section(".boot"))) void board_entry(void) {
  __asm__("la sp, board_stack_top\n j board_boot");
}

__attribute__((used)) static void report_trap(uint32_t pc, uint32_t ra, uint32_t cause, uint32_t address) {
  feeler_record_fault(&record, FEELER_FAULT_EXCEPTION, pc, ra, cause, address);
  POWER_CONTROL = RESET;
  for (;;) __asm__ volatile("wfi");
}

/* It never returns, so it can take the whole stack afresh, however the old pointer stands. */
__attribute__((naked, aligned(4))) static void on_trap(void) {
  __asm__(
      "la sp, board_stack_top\n csrr a0, mepc\n mv a1, ra\n csrr a2, mcause\n csrr a3, mtval\n j "
      "report_trap");
}

void board_start(void (*receive)(uint8_t byte)) {
  receiver = receive;
  __asm__ volatile("csrw mtvec, %0" ::"r"(on_trap));
  UART_FIFO = FIFO_TRIGGER_1;
  UART_INTERRUPTS = ON_RX;
  /* After a reset QEMU delivers nothing until the data register has been read. */
  (void)UART_DATA;
  /* The interrupt only ends a sleep; it is never taken. */
  PLIC_UART_PRIORITY = 1;
  PLIC_ENABLE = 1U << UART_INTERRUPT;
  __asm__ volatile("csrs mie, %0" ::"r"(EXTERNAL_INTERRUPTS));
}

int board_read(void) { return UART_STATUS & RX_READY ? UART_DATA : -1; }

void board_write(void* user, const uint8_t* bytes, size_t size) {
  (void)user;
  while (size--) {
    while (!(UART_STATUS & TX_EMPTY)) continue;
    UART_DATA = *bytes++;
  }
}

void board_sleep(void) {
  const uint32_t claimed = PLIC_CLAIM;
  PLIC_CLAIM = claimed;
  if (!(UART_STATUS & RX_READY)) __asm__ volatile("wfi");
  for (int byte; receiver && (byte = board_read()) >= 0;) receiver((uint8_t)byte);
}

void board_feed_watchdog(void) {}

volatile feeler_record* board_record(void) { return &record; }
