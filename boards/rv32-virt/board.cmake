set(compiler clang-19 --target=riscv32-unknown-elf -march=rv32imac)
set(drivers ${common}/start.c ${board}/board.c)
set(definitions -DBOARD_MAX_INPUT=256 -DBOARD_IN_FLIGHT=1)
set(link -nostdlib -fuse-ld=lld -L${common} -T${board}/link.ld)
