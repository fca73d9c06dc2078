/* The layout of a 32-bit board, whose own script defines FLASH, RAM and board_stack_size. */

/* Only what is in a segment is loaded, and so wiped, when the emulator resets. */
PHDRS {
  code PT_LOAD;
  data PT_LOAD;
}

SECTIONS {
  .text : {
    KEEP(*(.boot))
    *(.text .text.* .rodata .rodata.* .srodata .srodata.*)
    . = ALIGN(4);
    board_constructors_start = .;
    KEEP(*(.init_array .init_array.*))
    board_constructors_end = .;
  } > FLASH :code
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH :code

  /* First in RAM, so that an overflow leaves RAM instead of running into variables. */
  .stack (NOLOAD) : {
    . += board_stack_size;
    board_stack_top = .;
  } > RAM :NONE

  .noinit (NOLOAD) : { *(.noinit) } > RAM :NONE

  .data : ALIGN(8) {
    board_data_start = .;
    *(.data .data.* .sdata .sdata.*)
    . = ALIGN(4);
    board_data_end = .;
  } > RAM AT > FLASH :data
  board_data_image = LOADADDR(.data);

  .bss (NOLOAD) : ALIGN(4) {
    board_bss_start = .;
    *(.bss .bss.* .sbss .sbss.* COMMON)
    . = ALIGN(8);
    board_bss_end = .;
    end = .; /* where newlib's heap starts */
  } > RAM :NONE
}
