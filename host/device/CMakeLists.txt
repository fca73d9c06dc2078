feeler_library(device feeler_core feeler_transports)
target_include_directories(feeler_device PUBLIC ${PROJECT_SOURCE_DIR}/firmware-shim/include)
