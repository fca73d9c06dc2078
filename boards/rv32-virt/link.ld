/* The machine has only RAM, and starts at its first address. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x80000000, LENGTH = 1M
  RAM (rw) : ORIGIN = 0x80100000, LENGTH = 1M
}
board_stack_size = 32K;
ENTRY(board_entry)
INCLUDE sections.ld
