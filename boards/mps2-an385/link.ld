/* The second megabyte of each memory belongs to the ROM. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 1M
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 1M
}
board_stack_size = 32K;
ENTRY(board_boot)
INCLUDE sections.ld
