pkg_check_modules(SERIALPORT REQUIRED IMPORTED_TARGET libserialport)
feeler_library(transports feeler_base Boost::filesystem PkgConfig::SERIALPORT)
