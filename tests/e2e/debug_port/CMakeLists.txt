pkg_check_modules(UNICORN REQUIRED IMPORTED_TARGET unicorn)
add_executable(debug-port main.cpp cortex_m3.cpp)
target_link_libraries(debug-port PRIVATE feeler_elf feeler_transports PkgConfig::UNICORN)
set_target_properties(debug-port PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
