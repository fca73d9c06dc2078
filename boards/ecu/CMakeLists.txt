feeler_firmware(ecu BOARD mps2-an385 OWN_MAIN BOARD_FILE board.toml
  SOURCES main.c uds_server.c ../can/slcan.c)

# A second board file, which lets feeler unlock the ECU and search its download.
configure_file(key key COPYONLY)
file(READ board.toml board)
file(READ flashing.toml flashing)
file(CONFIGURE OUTPUT flashing.toml CONTENT "${board}${flashing}" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS flashing.toml)
