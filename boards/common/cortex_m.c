#include "boards/common/cortex_m.h"

#include "boards/common/start.h"
#include "feeler/cortex_m.h"

#define SYSTICK_CONTROL BOARD_REGISTER(0xE000E010)
#define SYSTICK_RELOAD BOARD_REGISTER(0xE000E014)
#define SYSTICK_VALUE BOARD_REGISTER(0xE000E018)
#define NVIC_ENABLE BOARD_REGISTER(0xE000E100)
#define AIRCR BOARD_REGISTER(0xE000ED0C)

enum { TICK_MS = 10, SYSTICK_ON_CPU_CLOCK_WITH_INTERRUPT = 7, SYSTEM_RESET = 0x05FA0004 };

static volatile uint32_t ticks;
static volatile uint8_t woken;

static void on_tick(void) { ++ticks; }

static void on_uart(void) {
  woken = 1;
  board_uart_interrupt();
}

__attribute__((section(".boot"), used)) static const struct {
  uint32_t* stack;
  void (*reset)(void), (*nmi)(void), (*faults[4])(void), (*unused[8])(void), (*systick)(void);
  void (*interrupts[3])(void);
} vectors = {
    .stack = board_stack_top,
    .reset = board_boot,
    .nmi = feeler_watchdog_handler,
    .faults = {feeler_fault_handler, feeler_fault_handler, feeler_fault_handler, feeler_fault_handler},
    .systick = on_tick,
    .interrupts = {on_uart, on_uart, on_uart},
};

/* SysTick never stops: without it, QEMU 7.2's UART may receive nothing after a start or a reset. */
void cortex_m_start(uint32_t clock_hz, unsigned uart_interrupt) {
  SYSTICK_RELOAD = clock_hz / 1000 * TICK_MS - 1;
  SYSTICK_VALUE = 0;
  SYSTICK_CONTROL = SYSTICK_ON_CPU_CLOCK_WITH_INTERRUPT;
  NVIC_ENABLE = 1U << uart_interrupt;
}

void cortex_m_sleep(void) {
  /* A masked interrupt still ends the wait, so none can slip in between the test and the sleep. */
  __asm__ volatile("cpsid i" ::: "memory");
  if (!woken) __asm__ volatile("wfi");
  woken = 0;
  __asm__ volatile("cpsie i" ::: "memory");
}

uint32_t board_milliseconds(void) { return ticks * TICK_MS; }

volatile feeler_record* board_record(void) { return &feeler_cortex_m_record; }

void board_reset(void) {
  __asm__ volatile("dsb" ::: "memory");
  AIRCR = SYSTEM_RESET;
  for (;;) __asm__ volatile("wfi");
}
