# Simulated devices and the trials that run on them, shared by tests, benchmarks and libFuzzer targets.
feeler_library(rigs feeler_campaign feeler_search feeler_sim feeler_triage)
target_sources(feeler_rigs PRIVATE ${PROJECT_SOURCE_DIR}/boards/ecu/uds_server.c)
set(bootloader ${PROJECT_SOURCE_DIR}/boards/bootloader/adapter.c ${PROJECT_SOURCE_DIR}/boards/bootloader/bootloader.c)
target_sources(feeler_rigs PRIVATE ${bootloader})
set(renamed feeler_target=bootloader_target feeler_reset=bootloader_reset feeler_reply=bootloader_last_reply)
set_source_files_properties(${bootloader} PROPERTIES
  COMPILE_DEFINITIONS "${renamed};BOOTLOADER_TRAP=bootloader_trap" COMPILE_OPTIONS -fexceptions)
