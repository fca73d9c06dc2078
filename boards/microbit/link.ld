MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 256K
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 16K
}
board_stack_size = 4K;
ENTRY(board_boot)
INCLUDE sections.ld
