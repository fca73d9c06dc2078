feeler_library(serve feeler_transports feeler_report PkgConfig::LIBELF ${CMAKE_DL_LIBS})
# The real shim. The program's own feeler_target is the demo's.
target_sources(feeler_serve PRIVATE
  ${PROJECT_SOURCE_DIR}/firmware-shim/src/shim.c
  ${PROJECT_SOURCE_DIR}/firmware-shim/src/assist.c
  ${PROJECT_SOURCE_DIR}/boards/targets/commands.c
  ${PROJECT_SOURCE_DIR}/boards/targets/commands_adapter.c)
# With lines, for the demo's findings, and with no path of the machine that built it.
set_source_files_properties(${PROJECT_SOURCE_DIR}/boards/targets/commands.c PROPERTIES COMPILE_OPTIONS
  "-g;-ffile-prefix-map=${PROJECT_SOURCE_DIR}=.;-ffile-prefix-map=${PROJECT_BINARY_DIR}=build")
target_include_directories(feeler_serve PRIVATE ${PROJECT_SOURCE_DIR}/firmware-shim/include)
target_compile_definitions(feeler_serve PRIVATE FEELER_SHIM_ENABLE FEELER_SHIM_ASSIST)
target_link_libraries(feeler_serve PRIVATE feeler_core)
feeler_stateful_shim(feeler_serve)
