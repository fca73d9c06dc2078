feeler_unit_tests(buses feeler_transports)

# The firmware's ISO-TP is one of the peers.
set(firmware_isotp ${PROJECT_SOURCE_DIR}/firmware-shim/src/isotp.c)
target_sources(unit-buses PRIVATE ${firmware_isotp})
target_include_directories(unit-buses PRIVATE ${PROJECT_SOURCE_DIR}/firmware-shim/include)
target_compile_definitions(unit-buses PRIVATE FEELER_SHIM_ENABLE)
