add_executable(bench-awkward main.cpp)
target_link_libraries(bench-awkward PRIVATE feeler_rigs)
