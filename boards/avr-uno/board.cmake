set(compiler avr-gcc -mmcu=atmega328p)
set(drivers ${board}/board.c)
set(definitions -DFEELER_SHIM_ASSIST -DBOARD_MAX_INPUT=64 -DBOARD_IN_FLIGHT=1)
set(link)
