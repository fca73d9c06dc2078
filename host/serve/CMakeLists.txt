# The shim's core comes with feeler_sim.
feeler_library(serve feeler_sim feeler_transports ${CMAKE_DL_LIBS})
target_sources(feeler_serve PRIVATE ${PROJECT_SOURCE_DIR}/boards/targets/commands.c)
