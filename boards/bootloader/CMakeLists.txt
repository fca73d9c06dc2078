feeler_firmware(bootloader BOARD mps2-an385 SOURCES adapter.c bootloader.c FLAGS -DBOARD_SETUP_SIZE=1024)
