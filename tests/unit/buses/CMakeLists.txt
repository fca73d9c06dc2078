feeler_unit_tests(buses feeler_sim feeler_triage)

# The firmware's side of ISO-TP is one of the peers. The shim's core comes with feeler_sim.
set(shim ${PROJECT_SOURCE_DIR}/firmware-shim)
target_sources(unit-buses PRIVATE ${shim}/src/isotp.c ${shim}/src/can.c)
