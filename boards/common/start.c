#include "boards/common/start.h"

typedef void (*constructor)(void);

extern const uint32_t board_data_image[];
extern uint32_t board_data_start[], board_data_end[], board_bss_start[], board_bss_end[];
extern const constructor board_constructors_start[], board_constructors_end[];

int main(void);

void board_boot(void) {
  const uint32_t* from = board_data_image;
  /* Volatile, or the loops become calls into a C library, which not every board has. */
  for (volatile uint32_t* to = board_data_start; to < board_data_end; ++to) *to = *from++;
  for (volatile uint32_t* to = board_bss_start; to < board_bss_end; ++to) *to = 0;
  for (const constructor* run = board_constructors_start; run < board_constructors_end; ++run) (*run)();
  main();
}
