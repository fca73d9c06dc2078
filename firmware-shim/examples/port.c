/* Joins the shim to your firmware. Provide uart_send(), and call the three fuzzing_ functions. */
#include "feeler/cortex_m.h"
#include "feeler/cycles.h"
#include "feeler/shim.h"

/* Yours: sends the bytes, and may return once they are queued. */
void uart_send(const uint8_t* bytes, size_t size);

#ifdef FEELER_SHIM_ENABLE

/* IN_FLIGHT is 1 for a polled UART, and 4 where an interrupt receives bytes while the parser runs. */
enum { MAX_INPUT = 128, IN_FLIGHT = 1 };

static void send(void* user, const uint8_t* bytes, size_t size) {
  (void)user;
  uart_send(bytes, size);
}

static uint8_t memory[FEELER_SHIM_MEMORY(MAX_INPUT, IN_FLIGHT)];
#ifdef FEELER_SHIM_ASSIST
static uint8_t assist_memory[1024];
#endif
static feeler_shim shim;
static feeler_shim_config config = {
    .write = send,
    .memory = memory,
    .memory_size = sizeof memory,
    .in_flight = IN_FLIGHT,
    .identity = "my firmware 1.0",
#ifdef FEELER_CORTEX_M
    .record = &feeler_cortex_m_record,
#endif
#ifdef FEELER_SHIM_ASSIST
    .assist_memory = assist_memory,
    .assist_memory_size = sizeof assist_memory,
#endif
};

/* At start-up. */
void fuzzing_start(void) {
  /* Null on a chip that feeler/cycles.h does not know. Then give a function that reads any fast timer. */
  config.cycles = feeler_cycles_start();
  feeler_shim_init(&shim, &config);
}
/* With each received byte; safe in an interrupt. */
void fuzzing_receive(uint8_t byte) { feeler_shim_feed(&shim, &byte, 1); }
/* In the main loop. */
void fuzzing_poll(void) { feeler_shim_poll(&shim); }

#else

void fuzzing_start(void) {}
void fuzzing_receive(uint8_t byte) { (void)byte; }
void fuzzing_poll(void) {}

#endif
