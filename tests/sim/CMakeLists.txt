feeler_library(sim feeler_device)
# The real shim. A simulated board passes its own target, so the default one needs only to link.
set(core ${PROJECT_SOURCE_DIR}/firmware-shim/src/shim.c)
target_sources(feeler_sim PRIVATE ${core} ${PROJECT_SOURCE_DIR}/firmware-shim/src/assist.c)
target_compile_definitions(feeler_sim PUBLIC FEELER_SHIM_ENABLE PRIVATE FEELER_SHIM_ASSIST)
set_source_files_properties(${core} PROPERTIES
  COMPILE_DEFINITIONS feeler_target=feeler_no_default_target COMPILE_OPTIONS -fexceptions)
feeler_stateful_shim(feeler_sim)
