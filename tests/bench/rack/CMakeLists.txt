add_executable(bench-rack main.cpp ../search/subject.cpp)
target_link_libraries(bench-rack PRIVATE feeler_sim feeler_campaign ${CMAKE_DL_LIBS})
