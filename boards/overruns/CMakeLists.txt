# The same code with each recipe of docs/corruption.md, and with none.
feeler_firmware(overruns-plain BOARD mps2-an385 OWN_MAIN SOURCES main.c)
feeler_firmware(overruns-bounds BOARD mps2-an385 OWN_MAIN SOURCES main.c
  FLAGS -fsanitize=bounds-strict -fsanitize-undefined-trap-on-error)
feeler_firmware(overruns-protector BOARD mps2-an385 OWN_MAIN SOURCES main.c
  FLAGS -fstack-protector-strong -DFEELER_STACK_PROTECTOR)
feeler_firmware(overruns-watch BOARD mps2-an385 OWN_MAIN SOURCES main.c FLAGS -DWATCH_LIMITS)
