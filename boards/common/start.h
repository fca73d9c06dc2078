/* Start-up for the boards that are linked with sections.ld. */
#ifndef BOARD_START_H
#define BOARD_START_H

#include <stdint.h>

extern uint32_t board_stack_top[];

/* Needs only a stack. Sets up RAM, runs constructors, and calls main(). */
void board_boot(void);

#endif
