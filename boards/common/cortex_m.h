/* What the Cortex-M boards share, and what each adds to it. */
#ifndef BOARD_CORTEX_M_H
#define BOARD_CORTEX_M_H

#include "boards/common/board.h"

/* Starts SysTick and enables the UART's interrupt, which is one of the first three. */
void cortex_m_start(uint32_t clock_hz, unsigned uart_interrupt);

/* Sleeps, unless the UART has interrupted since the last call. */
void cortex_m_sleep(void);

/* Each board's own. */
void board_uart_interrupt(void);

#endif
