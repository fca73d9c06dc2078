/* The ROM: code at a fixed address, and a few variables that commands_init() sets. */
ENTRY(commands_init)

PHDRS {
  code PT_LOAD;
}

SECTIONS {
  .text 0x00100000 : { *(.text .text.* .rodata .rodata.*) } :code
  .bss 0x20100000 (NOLOAD) : { *(.bss .bss.*) } :NONE
}
