feeler_firmware(avr-uno BOARD avr-uno SOURCES ../targets/commands.c ../targets/commands_adapter.c)
