feeler_firmware(rv32-virt BOARD rv32-virt SOURCES ../targets/commands.c ../targets/commands_adapter.c)
