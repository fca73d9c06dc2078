# For a firmware build: add_subdirectory(firmware-shim), link feeler::shim, and define
# FEELER_SHIM_ENABLE in the builds that should have it. The sources then compile with the
# firmware's own flags.
cmake_minimum_required(VERSION 3.13)

add_library(feeler_shim INTERFACE)
add_library(feeler::shim ALIAS feeler_shim)
target_include_directories(feeler_shim INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/include)
file(GLOB shim_sources ${CMAKE_CURRENT_SOURCE_DIR}/src/*.c)
target_sources(feeler_shim INTERFACE ${shim_sources})
