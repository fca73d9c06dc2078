// Firmware that fails in the way that its input names, to test the Cortex-M fault hooks. It is in
// C++, and has the MPU guard on where the chip has an MPU.
#include "boards/common/board.h"
#include "feeler/cortex_m.h"

namespace {

constexpr size_t max_input = 32;

uint8_t memory[FEELER_SHIM_MEMORY(max_input, 4)];
uint8_t guard_memory[FEELER_GUARD_MEMORY(max_input)];
alignas(8) uint8_t thread_stack[256];
feeler_shim shim;
feeler_shim_config config;
volatile uint32_t sink;

// External names, so that a test can look a PC up.
extern "C" {

[[gnu::noinline]] void read_past_end(const uint8_t* end) { sink = *end; }
[[gnu::noinline]] void write_past_end(const uint8_t* end) { *const_cast<volatile uint8_t*>(end) = 0; }
[[gnu::noinline]] void run_undefined() { __builtin_trap(); }

[[gnu::noinline]] void overflow_stack(uint32_t depth) {
  volatile uint32_t frame[16];
  frame[0] = depth;
  if (depth != 0) overflow_stack(depth + 1);
  sink = frame[0];
}

[[gnu::noinline]] void panic() { FEELER_CORTEX_M_PANIC(); }
[[gnu::noinline]] void fail_assertion() {
  panic();
  sink = 0;
}

/// As under an RTOS, where a task's exception frame is on the process stack.
[[gnu::noinline]] void fault_in_thread() {
  __asm__ volatile("msr psp, %0\n msr control, %1\n isb\n udf #0" ::"r"(thread_stack + sizeof thread_stack),
                   "r"(2));
}

}  // extern "C"

}  // namespace

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  if (size != 1) return size == 0 ? feeler_incomplete() : feeler_incorrect_at(1);
  if (*data == 'r') read_past_end(data + size);
  if (*data == 'w') write_past_end(data + size);
  if (*data == 'u') run_undefined();
  if (*data == 's') overflow_stack(1);
  if (*data == 'a') fail_assertion();
  if (*data == 't') fault_in_thread();
  return feeler_complete();
}

extern "C" int main() {
  config.write = board_write;
  config.memory = memory;
  config.memory_size = sizeof memory;
  config.in_flight = 4;
  config.record = board_record();
  config.guard = feeler_cortex_m_guard(7, guard_memory, sizeof guard_memory);
  feeler_shim_init(&shim, &config);
  board_start([](uint8_t byte) { feeler_shim_feed(&shim, &byte, 1); });
  for (;;) {
    board_feed_watchdog();
    if (feeler_shim_poll(&shim) == 0) board_sleep();
  }
}
