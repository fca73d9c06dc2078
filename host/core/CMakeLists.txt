feeler_library(core feeler_base)
# The shim's mutator, so that the host knows each input that a device makes for itself.
set(mutator ${PROJECT_SOURCE_DIR}/firmware-shim/src/mutate.c)
target_sources(feeler_core PRIVATE ${mutator})
set_source_files_properties(${mutator} PROPERTIES COMPILE_DEFINITIONS "FEELER_SHIM_ENABLE;FEELER_SHIM_ASSIST")
target_include_directories(feeler_core PUBLIC ${PROJECT_SOURCE_DIR}/firmware-shim/include)
