set(compiler arm-none-eabi-gcc -mcpu=cortex-m3 -mthumb)
set(drivers ${common}/start.c ${common}/cortex_m.c ${board}/board.c)
set(definitions -DFEELER_SHIM_ASSIST -DBOARD_MAX_INPUT=256 -DBOARD_IN_FLIGHT=4)
set(link -nostartfiles --specs=nano.specs -L${common} -T${board}/link.ld)
