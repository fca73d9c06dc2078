find_package(tomlplusplus REQUIRED)
feeler_library(formats feeler_core tomlplusplus::tomlplusplus)
