feeler_firmware(vault BOARD mps2-an385 SOURCES vault.c)
