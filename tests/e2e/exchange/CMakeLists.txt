add_executable(exchange main.cpp)
target_link_libraries(exchange PRIVATE feeler_board)
set_target_properties(exchange PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
