add_executable(bench-probe main.cpp ${PROJECT_SOURCE_DIR}/firmware-shim/src/shim.c
  ${PROJECT_SOURCE_DIR}/firmware-shim/src/mailbox.c)
target_link_libraries(bench-probe PRIVATE feeler_probe)
target_include_directories(bench-probe PRIVATE ${PROJECT_SOURCE_DIR}/firmware-shim/include)
target_compile_definitions(bench-probe PRIVATE FEELER_SHIM_ENABLE FEELER_MAILBOX_SIZE=1024)
set_target_properties(bench-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
