add_executable(bench-sequences main.cpp)
target_link_libraries(bench-sequences PRIVATE feeler_rigs feeler_campaign ${CMAKE_DL_LIBS})
set_target_properties(bench-sequences PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
