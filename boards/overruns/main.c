/* Firmware with two overruns that cause no fault by themselves, to test the ways of catching them. An
 * input is a letter and a name: "s" stores the name in a structure, and "l" in a local buffer. */
#include "boards/common/board.h"
#include "feeler/cortex_m.h"
#include "feeler/watch.h"

enum { MAX_INPUT = 32, NAME_SIZE = 8, IN_FLIGHT = 4 };

static volatile struct {
  uint8_t name[NAME_SIZE];
  uint8_t limits[MAX_INPUT];
} settings;

__attribute__((noinline)) void copy_name(volatile uint8_t* to, const uint8_t* name, size_t size) {
  while (size--) *to++ = *name++;
}

/* A ninth byte lands in the next member. */
__attribute__((noinline)) void store_name(const uint8_t* name, size_t size) {
  for (size_t at = 0; at < size; ++at) settings.name[at] = name[at];
}

/* A ninth byte lands in the stack frame's padding, or on the protector's canary. */
__attribute__((noinline)) void log_name(const uint8_t* name, size_t size) {
  volatile uint8_t line[NAME_SIZE];
  copy_name(line, name, size);
}

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  if (size == 0) return feeler_incomplete();
  if (data[0] != 's' && data[0] != 'l') return feeler_incorrect_at(0);
  (data[0] == 's' ? store_name : log_name)(data + 1, size - 1);
  return feeler_complete();
}

#ifdef WATCH_LIMITS
static feeler_verdict run_watched(void* user, const uint8_t* data, size_t size) {
  static const feeler_region regions[] = {{settings.limits + 16, 16}, {settings.limits, 16}};
  static const feeler_watch watch = {regions, 2, &feeler_cortex_m_record, feeler_cortex_m_reset};
  (void)user;
  return feeler_watch_run(&watch, data, size);
}
#endif

static uint8_t memory[FEELER_SHIM_MEMORY(MAX_INPUT, IN_FLIGHT)];
static feeler_shim shim;
static const feeler_shim_config config = {
    .write = board_write,
    .memory = memory,
    .memory_size = sizeof memory,
    .in_flight = IN_FLIGHT,
    .record = &feeler_cortex_m_record,
#ifdef WATCH_LIMITS
    .run = run_watched,
#endif
};

static void receive(uint8_t byte) { feeler_shim_feed(&shim, &byte, 1); }

int main(void) {
  feeler_shim_init(&shim, &config);
  board_start(receive);
  for (;;) {
    board_feed_watchdog();
    if (!feeler_shim_poll(&shim)) board_sleep();
  }
}
