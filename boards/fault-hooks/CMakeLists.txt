foreach(board mps2-an385 microbit)
  feeler_firmware(faults-${board} BOARD ${board} OWN_MAIN SOURCES main.cpp FLAGS -fno-exceptions)
endforeach()
