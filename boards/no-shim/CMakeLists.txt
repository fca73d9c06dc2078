# Firmware that holds no shim and drives no UART, for fuzzing through a debug probe. The target board-NAME leaves
# firmware.elf, adapter.c and board.toml in build/boards/NAME/.
function(probe_board name kind ram qemu)
  set(folder ${PROJECT_BINARY_DIR}/boards/${name})
  set(common ${PROJECT_SOURCE_DIR}/boards/common)
  set(script ${PROJECT_SOURCE_DIR}/boards/${kind}/link.ld)
  feeler_image(${folder}/firmware.elf BOARD ${kind}
    SOURCES main.c ../common/start.c ../targets/commands.c
    LINK -nostdlib -Wl,--gc-sections -L${common} -T${script} ${ARGN}
    DEPENDS ${script} ${common}/sections.ld)
  configure_file(board.toml ${folder}/board.toml @ONLY)
  configure_file(adapter.c ${folder}/adapter.c COPYONLY)
  add_custom_target(board-${name} ALL DEPENDS ${folder}/firmware.elf)
endfunction()

probe_board(probe-cortex-m mps2-an385 0x20010000 [["qemu-system-arm", "-machine", "mps2-an385"]])
probe_board(probe-rv32 rv32-virt 0x80110000 [["qemu-system-riscv32", "-machine", "virt", "-bios", "none"]] -fuse-ld=lld)
