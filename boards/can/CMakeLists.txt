feeler_firmware(can BOARD mps2-an385 OWN_MAIN BOARD_FILE board.toml
  SOURCES main.c slcan.c ../targets/commands.c ../targets/commands_adapter.c)
