feeler_firmware(microbit BOARD microbit SOURCES ../targets/commands.c ../targets/commands_adapter.c)
