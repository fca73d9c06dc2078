feeler_firmware(ecu BOARD mps2-an385 OWN_MAIN BOARD_FILE board.toml
  SOURCES main.c uds_server.c ../can/slcan.c)
