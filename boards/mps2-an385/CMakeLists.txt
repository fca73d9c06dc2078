# The code under test is linked on its own, with no shim in it. The firmware gets only its addresses.
set(rom ${CMAKE_CURRENT_BINARY_DIR}/rom.elf)
feeler_image(${rom} BOARD mps2-an385
  SOURCES ../targets/commands.c ../targets/jsmn.c
  FLAGS -idirafter /usr/include
  LINK -nostdlib -T${CMAKE_CURRENT_SOURCE_DIR}/rom.ld
  DEPENDS rom.ld)

feeler_firmware(mps2-an385 BOARD mps2-an385 BOARD_FILE rom-board.toml
  SOURCES rom_adapter.c
  FLAGS -idirafter /usr/include
  LINK -Wl,--just-symbols=${rom}
  DEPENDS ${rom})
