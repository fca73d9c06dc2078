pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET GLOBAL re2)
feeler_library(device feeler_core feeler_transports)
target_include_directories(feeler_device PUBLIC ${PROJECT_SOURCE_DIR}/firmware-shim/include)
target_link_libraries(feeler_device PRIVATE PkgConfig::RE2)
