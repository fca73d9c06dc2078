/* A product's firmware, which knows nothing of feeler: it runs the lines that appear in a buffer. */
#include "boards/common/start.h"
#include "boards/targets/commands.h"

static uint8_t line[64];
static volatile size_t line_size;

#ifdef __riscv

__attribute__((naked, section(".boot"))) void board_entry(void) {
  __asm__("la sp, board_stack_top\n j board_boot");
}

#else

static void on_fault(void) {
  for (;;) continue;
}

__attribute__((section(".boot"), used)) static const struct {
  uint32_t* stack;
  void (*reset)(void), (*faults[5])(void);
} vectors = {board_stack_top, board_boot, {on_fault, on_fault, on_fault, on_fault, on_fault}};

#endif

int main(void) {
  commands_init();
  for (;;) {
    size_t good;
    while (!line_size) __asm__ volatile("wfi" : : "r"(line) : "memory");
    commands_run(line, line_size, &good);
    line_size = 0;
  }
}
