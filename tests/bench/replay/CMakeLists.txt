add_executable(bench-replay line_rate.cpp)
target_link_libraries(bench-replay PRIVATE feeler_replay feeler_sim)
