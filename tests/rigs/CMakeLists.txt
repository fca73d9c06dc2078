# Simulated devices and the trials that run on them, shared by tests, benchmarks and libFuzzer targets.
feeler_library(rigs feeler_search feeler_sim feeler_triage)
target_sources(feeler_rigs PRIVATE ${PROJECT_SOURCE_DIR}/boards/ecu/uds_server.c)
