add_executable(bench-search main.cpp meter.cpp rig_campaign.cpp runs.cpp subject.cpp)
target_link_libraries(bench-search PRIVATE feeler_sim feeler_campaign feeler_formats ${CMAKE_DL_LIBS})
