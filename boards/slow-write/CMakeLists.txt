feeler_firmware(slow-write BOARD mps2-an385 SOURCES adapter.c)
