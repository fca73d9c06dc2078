/* The main loop of a subject on the emulated Cortex-M3, with the memory guard, a cycle counter and the C
 * library's assertions. The build adds bounds checks and the stack protector, as docs/corruption.md says. */
#include "boards/common/board.h"
#include "feeler/cortex_m.h"
#include "feeler/cycles.h"

enum { IN_FLIGHT = 4, FREE_MPU_REGION = 7 };

static uint8_t memory[FEELER_SHIM_MEMORY(BOARD_MAX_INPUT, IN_FLIGHT)];
static uint8_t assist_memory[4 * BOARD_MAX_INPUT];
static uint8_t guarded[FEELER_GUARD_MEMORY(BOARD_MAX_INPUT)];
static feeler_shim shim;
static feeler_shim_config config = {
    .write = board_write,
    .memory = memory,
    .memory_size = sizeof memory,
    .in_flight = IN_FLIGHT,
    .record = &feeler_cortex_m_record,
    .assist_memory = assist_memory,
    .assist_memory_size = sizeof assist_memory,
};

/* NOLINTNEXTLINE(bugprone-reserved-identifier,misc-unused-parameters): newlib's assert() calls it */
void __assert_func(const char* file, int line, const char* function, const char* test) {
  FEELER_CORTEX_M_PANIC();
}

static void receive(uint8_t byte) { feeler_shim_feed(&shim, &byte, 1); }

int main(void) {
  config.guard = feeler_cortex_m_guard(FREE_MPU_REGION, guarded, sizeof guarded);
  config.cycles = feeler_cycles_start();
  feeler_shim_init(&shim, &config);
  board_start(receive);
  for (;;) {
    board_feed_watchdog();
    if (!feeler_shim_poll(&shim)) board_sleep();
  }
}
