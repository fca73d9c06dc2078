add_executable(bench-link main.cpp)
target_link_libraries(bench-link PRIVATE feeler_rigs)
set_target_properties(bench-link PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
