pkg_check_modules(SERIALPORT REQUIRED IMPORTED_TARGET libserialport)
feeler_library(transports feeler_base Boost::filesystem PkgConfig::SERIALPORT)
set_source_files_properties(tty.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
