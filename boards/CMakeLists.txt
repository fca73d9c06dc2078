include(${PROJECT_SOURCE_DIR}/cmake/Firmware.cmake)
feeler_subfolders()
