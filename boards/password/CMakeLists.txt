feeler_firmware(password BOARD mps2-an385 SOURCES password.c)
