feeler_unit_tests(dialects feeler_board feeler_search feeler_sim feeler_triage)
target_sources(unit-dialects PRIVATE ${PROJECT_SOURCE_DIR}/boards/ecu/uds_server.c)
